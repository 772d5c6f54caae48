-- A pair's distributions over its last turns.
SELECT * EXCEPT (user_id, character_id, turn_id, time, age, position)
FROM dominance_over_time(window = {window:UInt32}, newest = 1)
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
ORDER BY position
