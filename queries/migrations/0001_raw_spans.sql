-- What the pipeline did. A span that was delivered twice is here twice until a merge; the views count it once.
CREATE TABLE IF NOT EXISTS raw_spans ${on_cluster}
(
    time DateTime64(6, 'UTC') CODEC(Delta, ZSTD(1)),
    duration_ns Nullable(UInt64) CODEC(T64, ZSTD(1)),
    trace_id FixedString(16) CODEC(ZSTD(1)),
    span_id UInt64,
    parent_span_id UInt64 CODEC(ZSTD(1)),
    service LowCardinality(String),
    user_id LowCardinality(String),
    character_id LowCardinality(String),
    turn_id String CODEC(ZSTD(1)),
    kind LowCardinality(String),
    art LowCardinality(String),
    node LowCardinality(String),
    step LowCardinality(String),
    round UInt32 CODEC(T64, ZSTD(1)),
    side LowCardinality(String),
    outcome LowCardinality(String),
    -- Text stands as it is; numbers, booleans and lists stand as JSON, and json_keys names them.
    choice Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    json_keys Array(LowCardinality(String)) CODEC(ZSTD(1)),
    unchosen Map(LowCardinality(String), LowCardinality(String)) CODEC(ZSTD(1)),
    offered Map(LowCardinality(String), Array(LowCardinality(String))) CODEC(ZSTD(1)),
    reason String CODEC(ZSTD(1)),
    confidence Nullable(Float64) CODEC(ZSTD(1)),
    labels Map(LowCardinality(String), String) CODEC(ZSTD(1)),
    profile LowCardinality(String),
    source LowCardinality(String),
    content String CODEC(ZSTD(1)),
    input_tokens Nullable(UInt32) CODEC(T64, ZSTD(1)),
    output_tokens Nullable(UInt32) CODEC(T64, ZSTD(1)),
    closes_turn Bool CODEC(ZSTD(1)),
    cut UInt32 CODEC(T64, ZSTD(1)),
    lost UInt32 CODEC(T64, ZSTD(1)),
    origin LowCardinality(String),
    entry_key String CODEC(ZSTD(1)),
    -- One element for each value, so that lists and scalars are searched alike.
    choices Array(Tuple(key String, value String)) ALIAS arrayFlatten(arrayMap(
        (k, v) -> arrayMap(
            item -> (toString(k), item),
            if(has(json_keys, k) AND startsWith(v, '['), JSONExtract(v, 'Array(String)'), [v])
        ),
        mapKeys(choice), mapValues(choice)
    )),
    INDEX by_turn turn_id TYPE bloom_filter(0.001) GRANULARITY 1,
    INDEX by_kind kind TYPE set(8) GRANULARITY 1
)
ENGINE = ${replicated}ReplacingMergeTree
-- turn_roh never expires, so retention leaves its parts alone.
PARTITION BY (art = 'turn_roh', toYYYYMM(time))
ORDER BY (user_id, character_id, time, span_id, trace_id)
SETTINGS
    fsync_after_insert = 1, fsync_part_directory = 1,
    -- A merged part is synced before the parts that it replaces go.
    min_rows_to_fsync_after_merge = 1,
    -- Deleted rows leave the disk within seconds.
    old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0
