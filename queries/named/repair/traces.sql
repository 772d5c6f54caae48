-- The traces whose rows took their owner from spans, and that have several users or an agent who is not the character.
SELECT turn_id AS trace
FROM raw_spans
WHERE id_source IN ('user', 'thread') AND turn_id = lower(hex(trace_id))
GROUP BY trace
HAVING uniqExact(user_id) > 1 OR countIf(agent != '' AND agent != character_id) > 0
