-- Each revision of one entity, oldest first.
SELECT entity_type, entity_id, revision, time, user_id, character_id, payload
FROM events FINAL
WHERE entity_type = {entity_type:String} AND entity_id = {entity_id:String}
ORDER BY revision, event_id DESC
LIMIT 1 BY revision
