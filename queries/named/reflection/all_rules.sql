-- The present state of every rule, of any scope.
SELECT * FROM latest_events WHERE entity_type = 'intention' ORDER BY user_id, character_id, entity_id
