-- The records that are dated after a time.
SELECT count() AS records, max(time) AS last FROM raw_spans WHERE time > {since:DateTime64(6, 'UTC')}
