-- The present state of the rules in some buckets of rule_stamps.sql.
SELECT
    entity_type, entity_id, revision, time, user_id, character_id, payload,
    if(user_id = '', -1, CRC32(user_id) % {buckets:UInt16}) AS bucket
FROM events
WHERE entity_type = 'intention' AND (entity_id, revision) IN (
    SELECT entity_id, max(revision) FROM events
    WHERE entity_type = 'intention' AND if(user_id = '', -1, CRC32(user_id) % {buckets:UInt16}) IN {wanted:Array(Int32)}
    GROUP BY entity_id
)
ORDER BY entity_id, event_id DESC
LIMIT 1 BY entity_id
