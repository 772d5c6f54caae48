-- When a pair's log begins.
SELECT time FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind IN ('decision', 'log')
ORDER BY time
LIMIT 1
