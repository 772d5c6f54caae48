-- What a turn's meaning depends on: the store's clock, its profiles, and up to when retention has deleted.
SELECT
    now64(6, 'UTC') AS now,
    groupUniqArrayIf((entity_id, payload), entity_type = 'profile') AS profiles,
    argMaxIf(entity_id, (time, entity_id), entity_type = 'profile') AS last_profile,
    fromUnixTimestamp64Micro(maxIf(JSONExtractInt(payload, 'cutoff_us'), entity_type = 'retention'), 'UTC') AS expired_before
FROM events
WHERE entity_type IN ('profile', 'retention')
