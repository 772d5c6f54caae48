-- The project of a pair's newest turn.
SELECT service
FROM turn_facts
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND user_id != '' AND service != ''
ORDER BY started DESC
LIMIT 1
