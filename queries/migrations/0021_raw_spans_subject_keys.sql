-- Finds the calls about a subject, and the rows of a conversation, without reading a pair's whole log.
ALTER TABLE raw_spans ${on_cluster}
    -- Each subject as its words in lower case, as `subject_key` in actions/subjects.py spells it.
    ADD COLUMN IF NOT EXISTS subject_keys Array(String) MATERIALIZED arrayMap(
        subject -> if(
            match(subject, '[\\p{L}\\p{N}]'), arrayStringConcat(extractAll(lowerUTF8(subject), '[\\p{L}\\p{N}]+'), ' '), subject
        ),
        about
    ) CODEC(ZSTD(1)),
    ADD INDEX IF NOT EXISTS by_subject subject_keys TYPE bloom_filter(0.001) GRANULARITY 1,
    ADD INDEX IF NOT EXISTS by_conversation conversation_id TYPE bloom_filter(0.001) GRANULARITY 1
