-- The decisions of one turn, and its log entries that hold a choice.
SELECT DISTINCT kind, toUnixTimestamp64Micro(time) AS time_us, span_id
FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id = {turn_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND (kind = 'decision' OR (kind = 'log' AND notEmpty(choice)))
