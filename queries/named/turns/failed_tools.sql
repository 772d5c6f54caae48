-- The tools that failed in some turns.
SELECT DISTINCT turn_id, step AS tool
FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind = 'tool' AND outcome = 'failed'
    AND time >= {since:DateTime64(6, 'UTC')} AND turn_id IN {turn_ids:Array(String)}
ORDER BY tool
