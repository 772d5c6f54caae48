-- Over each arm's turns: the mean of the last number that a node gave for a key, and in how many an intention acted.
SELECT user_id, count(number) AS turns, avg(number) AS value, countIf(steered) AS steered_turns
FROM
(
    WITH toFloat64OrNull(choice[{key:String}]) AS given
    SELECT
        user_id,
        argMaxIf(given, time, node = {node:String} AND side = 'agent' AND isFinite(given)) AS number,
        max(node = 'steering') AS steered
    FROM records
    WHERE user_id IN {user_ids:Array(String)} AND character_id = {character_id:String}
    GROUP BY user_id, turn_id
)
GROUP BY user_id
