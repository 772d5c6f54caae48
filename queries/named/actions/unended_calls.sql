-- A pair's calls of a tool whose outcome is unknown, unproven or settled, oldest first, with what a settlement takes over.
{% set whole_log = true %}
SELECT
    toUnixTimestamp64Nano(time) AS time_ns, duration_ns, lower(hex(raw.trace_id)) AS trace_id,
    leftPad(lower(hex(raw.span_id)), 16, '0') AS span_id, leftPad(lower(hex(raw.parent_span_id)), 16, '0') AS parent_span_id,
    service, user_id, character_id, id_source, turn_id, conversation_id, kind, node, step, agent, labels, profile, about,
    call_id, source, {% include "conditions/call_status.sql" %} = 'ok' AND source != 'settled' AS is_unproven
FROM
(
    SELECT * FROM raw_spans
    WHERE {% include "conditions/pair.sql" %} AND kind = 'tool' AND step = {tool:String} AND {% include "conditions/is_current.sql" %}
        AND (
            source = 'settled' OR {% include "conditions/call_status.sql" %} = 'unknown' OR {% include "conditions/timed_out.sql" %}
            OR ({% include "conditions/call_status.sql" %} = 'ok' AND evidence NOT IN ('declared', 'observed'))
        )
) AS raw
ORDER BY time, span_id
LIMIT 1 BY time, span_id
