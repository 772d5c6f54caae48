-- One row for each call of a model. What the framework did not tell is NULL.
CREATE OR REPLACE VIEW model_calls ${on_cluster} AS
SELECT
    time, turn_id, conversation_id, user_id, character_id,
    nullIf(span.agent, '') AS agent, nullIf(span.node, '') AS node, nullIf(step, '') AS model,
    multiIf(span.status != '', span.status, outcome = 'failed', 'failed', 'unknown') AS status,
    reason AS error, error_type, input_tokens, output_tokens, duration_ns,
    offered['tool'] AS offered_tools, labels, provider, cached_tokens, cache_write_tokens, evidence
FROM spans AS span
WHERE kind = 'model'
