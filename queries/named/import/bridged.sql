-- The rows that the bridge recorded for some entry keys, oldest first.
SELECT DISTINCT entry_key, span_id, toUnixTimestamp64Micro(time) AS time_us
FROM raw_spans
WHERE origin = 'bridge' AND entry_key IN (SELECT arrayJoin(splitByChar(' ', {entry_keys:String})))
ORDER BY time_us
