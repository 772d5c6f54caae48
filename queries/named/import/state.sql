-- Which checks a batch of an import needs, and after how many days its rows expire.
SELECT
    (SELECT count() FROM (SELECT 1 FROM raw_spans LIMIT 1)) AS has_rows,
    (SELECT count() FROM (SELECT 1 FROM raw_spans WHERE origin = 'bridge' LIMIT 1)) AS has_bridged,
    (SELECT count() FROM (SELECT 1 FROM events WHERE entity_type = 'erasure' LIMIT 1)) AS has_erasures,
    (SELECT days FROM retention_policy) AS retention_days
