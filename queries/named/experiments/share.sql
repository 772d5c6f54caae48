-- The share of each arm's turns in which the agent chose one of some values. A turn with no real choice is left out.
SELECT user_id, count() AS turns, countIf(hasAny(chosen, {values:Array(String)})) / turns AS value
FROM turn_values
WHERE user_id IN {user_ids:Array(String)} AND character_id = {character_id:String}
    AND dimension = {dimension:String} AND side = 'agent' AND notEmpty(chosen)
GROUP BY user_id
