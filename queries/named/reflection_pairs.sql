-- The pairs that have turns, rules or topics.
SELECT DISTINCT user_id, character_id
FROM
(
    SELECT toString(user_id) AS user_id, toString(character_id) AS character_id FROM turn_facts
    UNION ALL
    SELECT user_id, character_id FROM events WHERE entity_type IN ('intention', 'topic')
)
WHERE user_id != ''
ORDER BY user_id, character_id
