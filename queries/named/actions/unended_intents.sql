-- The present state of each intent whose call has not told its end: it has only begun, or a person has settled it.
SELECT entity_type, entity_id, revision, time, user_id, character_id, payload
FROM
(
    -- An event has no labels, so an arm is told by its user id, as in model/experiment_arms.py.
    SELECT *, JSONExtractString(payload, 'id_source') AS id_source, match(user_id, '^exp\\.[0-9a-f]{8}\\.[cv][0-9]+\\.') AS is_arm
    FROM events
    WHERE entity_type = 'intent' AND entity_id NOT IN (SELECT entity_id FROM events WHERE entity_type = 'intent' AND revision = 2)
)
WHERE {% include "conditions/pair.sql" %}
ORDER BY entity_id, revision DESC, time DESC
LIMIT 1 BY entity_id
