-- The present state of some users' rules and characters. They are given as CRC32 of their ids, which keeps the request short.
SELECT entity_type, entity_id, revision, time, user_id, character_id, payload
FROM events
WHERE entity_type IN ('intention', 'character') AND (entity_type, entity_id, revision) IN (
    SELECT entity_type, entity_id, max(revision) FROM events
    WHERE entity_type IN ('intention', 'character') AND CRC32(user_id) IN {wanted:Array(UInt32)}
    GROUP BY entity_type, entity_id
)
ORDER BY entity_type, entity_id, event_id DESC
LIMIT 1 BY entity_type, entity_id
