-- What it takes to judge a turn: the store's clock, its profiles, and up to when retention has deleted.
SELECT
    now64(6, 'UTC') AS now,
    groupArrayIf((time, entity_id, payload), entity_type = 'profile') AS profiles,
    fromUnixTimestamp64Micro(maxIf(JSONExtractInt(payload, 'cutoff_us'), entity_type = 'retention'), 'UTC') AS expired_before
FROM events
WHERE entity_type IN ('profile', 'retention')
