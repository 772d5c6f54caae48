-- The share of an arm's turns in which the agent chose one of some values. A turn with no real choice is left out.
SELECT count() AS turns, countIf(hasAny(chosen, {values:Array(String)})) / nullIf(turns, 0) AS value
FROM turn_values
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND dimension = {dimension:String} AND side = 'agent' AND notEmpty(chosen)
