-- The conversation that a turn belongs to, and where its user id came from.
ALTER TABLE turn_facts ${on_cluster}
    ADD COLUMN IF NOT EXISTS conversation_id SimpleAggregateFunction(max, String) CODEC(ZSTD(1)),
    ADD COLUMN IF NOT EXISTS id_source SimpleAggregateFunction(max, String) CODEC(ZSTD(1))
