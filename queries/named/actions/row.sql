-- What the settlement of a call takes over from that call's row.
SELECT
    lower(hex(raw.trace_id)) AS trace_id, leftPad(lower(hex(raw.parent_span_id)), 16, '0') AS parent_span_id, service,
    user_id, character_id, id_source, turn_id, conversation_id, kind, node, step, agent, labels, profile, about
FROM raw_spans AS raw
WHERE {% include "conditions/pair.sql" %} AND time = fromUnixTimestamp64Nano({time_ns:Int64}) AND span_id = {span_id:UInt64}
LIMIT 1
