-- What the agent chose in some turns, in the first dimensions of their profile.
SELECT turn_id, dimension, chosen
FROM turn_values_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}, newest = ${all})
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND has({turn_ids:Array(String)}, turn_id) AND side = 'agent' AND position <= 3 AND notEmpty(chosen)
ORDER BY turn_id, position
