-- The same mark for each turn.
ALTER TABLE turn_facts ${on_cluster}
    ADD COLUMN IF NOT EXISTS is_arm SimpleAggregateFunction(max, Bool)
        MATERIALIZED labels['arm'] != '' AND startsWith(user_id, concat('exp.', labels['experiment'], '.')) CODEC(ZSTD(1))
