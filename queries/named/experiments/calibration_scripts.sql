-- The digests of the personas' scripts that have served for calibration.
SELECT DISTINCT arrayJoin(JSONExtract(payload, 'scripts', 'Array(String)')) AS script
FROM latest_events
WHERE entity_type = 'experiment' AND JSONExtractString(payload, 'data_set') = 'calibration'
