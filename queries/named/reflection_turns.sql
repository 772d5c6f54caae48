-- A pair's newest conversation turns of a period, each with every value that it chose, in order.
WITH arraySort(entry -> entry.at, arrayFilter(entry -> entry.unchosen = '', said)) AS picks
SELECT
    turn_id, time, open, labels,
    ifNull(path, '') AS paths,
    arrayMap(entry -> if(entry.side = 'user', concat('user.', entry.key), entry.key), picks) AS choice_keys,
    arrayMap(entry -> entry.value, picks) AS choice_values
FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND conversation
    AND turn_id != {running:String}
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32}
