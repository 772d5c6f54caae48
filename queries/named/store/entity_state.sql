-- The present state of one entity, as in the view latest_events.
SELECT entity_type, entity_id, revision, time, user_id, character_id, payload
FROM events
WHERE entity_type = {entity_type:String} AND entity_id = {entity_id:String}
ORDER BY revision DESC, event_id DESC, time DESC
LIMIT 1
