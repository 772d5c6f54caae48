-- One row for each comparison of each finished experiment: `arm` minus `against`, with a 95% interval.
CREATE OR REPLACE VIEW experiment_effects ${on_cluster} AS
SELECT
    entity_id AS experiment_id,
    JSONExtractString(payload, 'name') AS name,
    time,
    JSONExtractString(payload, 'data_set') AS data_set,
    JSONExtract(payload, 'frozen', 'Bool') AS frozen,
    JSONExtractString(payload, 'quantity') AS quantity,
    JSONExtract(payload, 'is_share', 'Bool') AS is_share,
    JSONExtractFloat(payload, 'margin') AS margin,
    JSONExtractString(found, 'arm') AS arm,
    JSONExtractString(found, 'against') AS against,
    JSONExtract(found, 'personas', 'UInt32') AS personas,
    JSONExtract(found, 'baseline', 'Nullable(Float64)') AS baseline,
    JSONExtract(found, 'effect', 'Nullable(Float64)') AS effect,
    JSONExtract(found, 'low', 'Nullable(Float64)') AS low,
    JSONExtract(found, 'high', 'Nullable(Float64)') AS high,
    JSONExtractString(found, 'verdict') AS verdict,
    JSONExtractString(payload, 'intention') AS intention
FROM (SELECT * FROM latest_events WHERE entity_type = 'experiment')
ARRAY JOIN JSONExtractArrayRaw(payload, 'effects') AS found
