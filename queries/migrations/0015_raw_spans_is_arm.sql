-- Marks the rows of an experiment's arm: they have its labels, and the user id that the experiment made from them.
ALTER TABLE raw_spans ${on_cluster}
    ADD COLUMN IF NOT EXISTS is_arm Bool
        MATERIALIZED labels['arm'] != '' AND startsWith(user_id, concat('exp.', labels['experiment'], '.')) CODEC(ZSTD(1))
