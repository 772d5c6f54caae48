-- The next page of events: all, or a pair's own with the profiles and the retention that its rows are judged by.
SELECT entity_type, entity_id, revision, event_id, time, user_id, character_id, payload
FROM events FINAL
WHERE entity_type >= {after_entity_type:String}
    AND (entity_type, entity_id, revision, event_id)
        > ({after_entity_type:String}, {after_entity_id:String}, {after_revision:UInt32}, {after_event_id:String})
    AND (
        {user:String} = ''
        OR (user_id = {user:String} AND character_id = {character:String})
        OR entity_type IN ('profile', 'retention')
    )
ORDER BY entity_type, entity_id, revision, event_id
LIMIT {limit:UInt32}
