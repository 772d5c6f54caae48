-- When a pair's log begins. With `before`, any earlier record will do, which spares reading a part of each month.
SELECT time FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind IN ('decision', 'log')
    AND time < {before:DateTime64(6, 'UTC')}  -- if before
ORDER BY time  -- unless before
LIMIT 1
