-- One row: how long forensic records are kept, when that was last applied, and up to when they are gone.
CREATE OR REPLACE VIEW retention_policy ${on_cluster} AS
SELECT
    if(count() = 0, 365, argMax(JSONExtractUInt(payload, 'days'), (revision, event_id))) AS days,
    maxOrNull(time) AS applied_at,
    fromUnixTimestamp64Micro(max(JSONExtractInt(payload, 'cutoff_us')), 'UTC') AS expired_before
FROM events
WHERE entity_type = 'retention'
