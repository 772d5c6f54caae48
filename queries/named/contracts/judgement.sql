-- One judgement, by its id.
SELECT revision, user_id, character_id, payload
FROM latest_events
WHERE entity_type = 'judgement' AND endsWith(entity_id, concat('/', {id:String}))
