-- The rows of those traces.
SELECT DISTINCT
    turn_id AS trace, span_id, parent_span_id, kind, user_id, character_id, agent, {% include "removal/identity.sql" %} AS identity,
    toUnixTimestamp64Nano(time) AS start_ns, start_ns + ifNull(duration_ns, 0) AS end_ns
FROM raw_spans
WHERE turn_id IN {traces:Array(String)} AND id_source IN ('user', 'thread') AND turn_id = lower(hex(trace_id))
ORDER BY trace, start_ns, span_id
