-- The present state of each intent to run an action, for some subjects. An intent's id begins with its subject's digest.
SELECT entity_type, entity_id, revision, time, user_id, character_id, payload
FROM events
WHERE entity_type = 'intent' AND {{ of_the_subjects }}
ORDER BY entity_id, revision DESC, time DESC
LIMIT 1 BY entity_id
