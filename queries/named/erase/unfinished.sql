-- The erasures that have begun and not ended.
SELECT entity_id AS pair_hash, argMax(events.time, (revision, event_id)) AS time
FROM events
WHERE entity_type = 'erasure'
GROUP BY entity_id
HAVING JSONExtractRaw(argMax(payload, (revision, event_id)), 'ended') = 'null'
