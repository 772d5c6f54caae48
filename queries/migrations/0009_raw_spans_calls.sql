-- A span's conversation and agent, the type of its error, and what came of a call of a tool or a model.
ALTER TABLE raw_spans ${on_cluster}
    ADD COLUMN IF NOT EXISTS conversation_id String CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS agent LowCardinality(String),
    ADD COLUMN IF NOT EXISTS error_type LowCardinality(String),
    -- The same for the spans of one call, such as its pause and its run.
    ADD COLUMN IF NOT EXISTS call_id String CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS status LowCardinality(String),
    -- Whether user_id came from a run's user or from its thread. It is empty for a pair that was given.
    ADD COLUMN IF NOT EXISTS id_source LowCardinality(String)
