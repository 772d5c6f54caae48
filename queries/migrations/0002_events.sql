-- What we must remember. The present state of an entity is the view latest_events.
CREATE TABLE IF NOT EXISTS events ${on_cluster}
(
    entity_type LowCardinality(String),
    entity_id String,
    revision UInt32,
    event_id String,
    time DateTime64(6, 'UTC'),
    user_id String,
    character_id String,
    payload String CODEC(ZSTD(1))
)
ENGINE = ${replicated}ReplacingMergeTree(time)
ORDER BY (entity_type, entity_id, revision, event_id)
SETTINGS
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0
