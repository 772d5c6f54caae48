-- Every experiment, oldest first. One that broke off or was refused has no effects.
SELECT
    entity_id AS id, time,
    JSONExtractString(payload, 'name') AS name,
    JSONExtractString(payload, 'status') AS status,
    JSONExtractString(payload, 'data_set') AS data_set,
    JSONExtract(payload, 'frozen', 'Bool') AS frozen,
    JSONExtractString(payload, 'quantity') AS quantity,
    JSONExtract(payload, 'is_share', 'Bool') AS is_share,
    JSONExtractFloat(payload, 'margin') AS margin,
    JSONExtractRaw(payload, 'effects') AS effects
FROM latest_events
WHERE entity_type = 'experiment'
ORDER BY time, id
