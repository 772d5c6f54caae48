-- The spans of one turn, in order.
SELECT
    time, span_id, parent_span_id, kind, art, node, step, round, side, outcome, choice, json_keys, unchosen,
    reason, confidence, input_tokens, output_tokens, source, content, cut,
    duration_ns / 1e6 AS duration_ms,
    count() OVER () AS all_spans
FROM turn_spans(user = {user_id:String}, character = {character_id:String}, turn = {turn_id:String})
WHERE kind != 'turn' OR outcome IS NOT NULL
ORDER BY time, duration_ns DESC, span_id
LIMIT {limit:UInt32}
