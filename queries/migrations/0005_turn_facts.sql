-- What the rows of each turn say, before a profile judges it. A row that comes twice changes no result.
-- A turn has one row for each hour that it touches, and another for its turn_roh, which outlives the rest.
CREATE TABLE IF NOT EXISTS turn_facts ${on_cluster}
(
    user_id LowCardinality(String),
    character_id LowCardinality(String),
    hour DateTime64(0, 'UTC') CODEC(Delta, ZSTD(1)),
    turn_id String CODEC(ZSTD(1)),
    of_turn_roh Bool,
    started SimpleAggregateFunction(min, DateTime64(6, 'UTC')) CODEC(Delta, ZSTD(1)),
    ended SimpleAggregateFunction(max, DateTime64(6, 'UTC')) CODEC(Delta, ZSTD(1)),
    service SimpleAggregateFunction(max, String) CODEC(ZSTD(1)),
    labels SimpleAggregateFunction(maxMap, Map(String, String)) CODEC(ZSTD(1)),
    -- The fingerprint of its last decision, or else of its last other row.
    profile SimpleAggregateFunction(max, Tuple(rank UInt8, at DateTime64(6, 'UTC'), fingerprint String)) CODEC(ZSTD(1)),
    closed SimpleAggregateFunction(max, UInt8) CODEC(ZSTD(1)),
    -- For each node, the position of its status in the list of the view coverage_in.
    status_ranks SimpleAggregateFunction(maxMap, Map(String, UInt8)) CODEC(ZSTD(1)),
    -- Those of the profiles' path conditions that the turn meets.
    signs SimpleAggregateFunction(groupUniqArrayArray, Array(String)) CODEC(ZSTD(1)),
    -- Each value of a choice, and each unchosen key. `own` tells a node's decision from a log entry.
    -- In order of time it takes half the space of a set; turns_in drops what came twice.
    said SimpleAggregateFunction(groupArrayArray, Array(Tuple(
        key String, side String, own Bool, at DateTime64(6, 'UTC'), value String, unchosen String
    ))) CODEC(ZSTD(1))
)
ENGINE = ${replicated}AggregatingMergeTree
PARTITION BY (of_turn_roh, toYYYYMM(hour))
ORDER BY (user_id, character_id, hour, turn_id)
SETTINGS
    index_granularity = 256,
    fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1,
    old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 2, cleanup_delay_period_random_add = 0
