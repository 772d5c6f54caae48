-- The spans of one turn, in order. `unpaired` adds those that belong to no pair.
SELECT
    time, node, step, round, kind, art, side, nullIf(outcome, '') AS outcome, choice, json_keys, unchosen, offered,
    nullIf(reason, '') AS reason, confidence, duration_ns, input_tokens, output_tokens, source,
    nullIf(content, '') AS content, cut, span_id, parent_span_id, conversation_id, agent, error_type, call_id,
    evidence, about, provider, cached_tokens, cache_write_tokens,
    {% include "conditions/timed_out.sql" %} AS timed_out,
    if(kind IN ('tool', 'model'), {% include "conditions/call_status.sql" %}, NULL) AS call_status
FROM raw_spans
WHERE ((user_id = {user_id:String} AND character_id = {character_id:String}) OR (user_id = '' AND {unpaired:Bool}))
    AND turn_id = {turn_id:String} AND time BETWEEN {first:DateTime64(6, 'UTC')} AND {last:DateTime64(6, 'UTC')}
ORDER BY time, span_id
LIMIT 1 BY user_id, time, span_id, trace_id
