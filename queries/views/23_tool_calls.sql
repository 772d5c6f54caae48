-- One row for each call of a tool that was asked for or made. Each attempt of a retry is a call.
-- A row that leaves a call open gives way to a later row of that call, so one that paused and then ran is here once.
-- Any row gives way to a person's settlement, which names a call without an id by its span id.
CREATE OR REPLACE VIEW tool_calls ${on_cluster} AS
SELECT
    time, turn_id, conversation_id, user_id, character_id,
    nullIf(call.agent, '') AS agent, nullIf(call.node, '') AS node, tool, status, error, error_type, duration_ns, labels,
    about, evidence
FROM
(
    SELECT
        time, turn_id, conversation_id, user_id, character_id, agent, node, step AS tool, reason AS error, error_type,
        labels, about, evidence,
        -- Row format 1 has no status. Its span of a tool ended well, failed, or was cut off at an unknown point.
        multiIf(span.status != '', span.status, outcome IS NULL, 'ok', outcome = 'failed', 'failed', 'unknown') AS status,
        if(status IN ('ok', 'failed'), span.duration_ns, NULL) AS duration_ns,
        leadInFrame(toNullable(toString(source))) OVER same_call AS next_source,
        isNotNull(next_source) AND (
            status = 'unknown' OR ifNull(outcome, '') = 'interrupted' OR source = 'settled' OR next_source = 'settled'
        ) AS gave_way
    FROM spans AS span
    WHERE kind = 'tool'
    WINDOW same_call AS (
        PARTITION BY user_id, character_id, multiIf(call_id != '', call_id, span.status = '', concat(turn_id, step), span_id)
        ORDER BY time, span_id ROWS BETWEEN CURRENT ROW AND 1 FOLLOWING
    )
) AS call
WHERE NOT gave_way
