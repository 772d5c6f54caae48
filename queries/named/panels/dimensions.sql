-- The dimensions of a pair's newest turn.
SELECT arrayJoin(argMax(dimensions.name, (time, turn_id))) AS dimension
FROM turns_in(since = {{ earliest }}, until = {{ latest }})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND conversation
