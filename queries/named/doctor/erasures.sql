-- How many erasures have begun and not ended.
SELECT count() AS unfinished
FROM latest_events
WHERE entity_type = 'erasure' AND JSONExtractRaw(payload, 'ended') = 'null'
