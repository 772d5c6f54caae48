-- A pair's distributions over its last turns.
SELECT * EXCEPT (user_id, character_id, turn_id, time, age, position)
FROM dominance_between(
    window = {window:UInt32}, newest = 1, until = ${latest},
    since = assumeNotNull((SELECT since FROM window_start(
        user = {user_id:String}, character = {character_id:String}, turns = {window:UInt32}, until = ${latest}
    )))
)
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
ORDER BY position
