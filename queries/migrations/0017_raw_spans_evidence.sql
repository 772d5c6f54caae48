-- How we know of a call, what it was about, and what a model's call needs for its cost.
ALTER TABLE raw_spans ${on_cluster}
    ADD COLUMN IF NOT EXISTS evidence LowCardinality(String),
    ADD COLUMN IF NOT EXISTS about Array(String) CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS provider LowCardinality(String),
    ADD COLUMN IF NOT EXISTS cached_tokens Nullable(UInt32) CODEC(T64, ZSTD(1)),
    ADD COLUMN IF NOT EXISTS cache_write_tokens Nullable(UInt32) CODEC(T64, ZSTD(1))
