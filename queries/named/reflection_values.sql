-- The values that a pair's turns of a period give each dimension, for each side.
SELECT turn_id, side, mapFromArrays(groupArray(dimension), groupArray(chosen)) AS chosen_by_dimension
FROM turn_values_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}, newest = ${all})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND notEmpty(chosen)
GROUP BY turn_id, side
