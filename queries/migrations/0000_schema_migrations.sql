-- What has been applied. A migration is one idempotent statement, so a crash before its row is written does no harm.
-- The row of version 0 holds the checksum of the views.
CREATE TABLE IF NOT EXISTS schema_migrations ${on_cluster}
(
    version UInt32,
    checksum String,
    applied_at DateTime64(6, 'UTC') DEFAULT now64(6)
)
ENGINE = ${replicated}ReplacingMergeTree(applied_at)
ORDER BY version
SETTINGS fsync_after_insert = 1, fsync_part_directory = 1
