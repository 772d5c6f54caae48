-- The present state of a pair's rules, and of all that pairs share.
SELECT entity_type, entity_id, revision, time, user_id, character_id, payload
FROM events
WHERE entity_type = 'intention' AND (user_id = '' OR (user_id = {user_id:String} AND character_id = {character_id:String}))
ORDER BY entity_id, revision DESC, event_id DESC
LIMIT 1 BY entity_id
