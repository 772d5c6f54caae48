-- Row format 2 adds these fields to format 1.
ALTER TABLE intake ${on_cluster}
    ADD COLUMN IF NOT EXISTS conversation_id String,
    ADD COLUMN IF NOT EXISTS agent String,
    ADD COLUMN IF NOT EXISTS error_type String,
    ADD COLUMN IF NOT EXISTS call_id String,
    ADD COLUMN IF NOT EXISTS status String,
    ADD COLUMN IF NOT EXISTS id_source String
