-- The present state of each topic. The filter rate is countIf(known) / countIf(gated).
CREATE OR REPLACE VIEW topics ${on_cluster} AS
SELECT
    user_id, character_id, time,
    entity_id AS id,
    JSONExtractString(payload, 'subject') AS subject,
    JSONExtractString(payload, 'reason') AS reason,
    JSONExtractFloat(payload, 'salience') AS salience,
    JSONExtractString(payload, 'quelle') AS quelle,
    JSONExtractString(payload, 'status') AS status,
    CAST(JSONExtractBool(payload, 'gated'), 'Bool') AS gated,
    CAST(status = 'known', 'Bool') AS known,
    JSONExtract(payload, 'known_from', 'Nullable(String)') AS known_from,
    JSONExtractString(payload, 'intention') AS intention,
    JSONExtract(payload, 'evidence', 'Array(String)') AS evidence
FROM latest_events
WHERE entity_type = 'topic'
