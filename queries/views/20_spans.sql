-- Each span once: records, and the turns, graph runs, calls, scores, searches and losses around them.
CREATE OR REPLACE VIEW spans ${on_cluster} AS
SELECT
    time,
    duration_ns,
    lower(hex(raw.trace_id)) AS trace_id,
    leftPad(lower(hex(raw.span_id)), 16, '0') AS span_id,
    if(raw.parent_span_id = 0, NULL, leftPad(lower(hex(raw.parent_span_id)), 16, '0')) AS parent_span_id,
    service, user_id, character_id, turn_id, kind, art, node, step, round, side,
    nullIf(raw.outcome, '') AS outcome,
    choice, json_keys, choices, unchosen, offered,
    nullIf(raw.reason, '') AS reason,
    confidence, labels, profile, source,
    nullIf(raw.content, '') AS content,
    input_tokens, output_tokens, closes_turn, cut, lost, origin, entry_key,
    conversation_id, agent,
    nullIf(raw.error_type, '') AS error_type,
    call_id, status,
    nullIf(raw.evidence, '') AS evidence, about, nullIf(raw.provider, '') AS provider, cached_tokens, cache_write_tokens
FROM raw_spans AS raw FINAL
