-- Row format 3 adds these fields to format 2.
ALTER TABLE intake ${on_cluster}
    ADD COLUMN IF NOT EXISTS evidence String,
    ADD COLUMN IF NOT EXISTS about Array(String),
    ADD COLUMN IF NOT EXISTS provider String,
    ADD COLUMN IF NOT EXISTS cached_tokens Nullable(UInt32),
    ADD COLUMN IF NOT EXISTS cache_write_tokens Nullable(UInt32)
