-- A pair's newest failures and fallbacks.
SELECT time, turn_id, node, outcome, leftUTF8(coalesce(reason, content), 300) AS cause
FROM records
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')} AND outcome IN ('failed', 'fallback')
ORDER BY time DESC, span_id
LIMIT {limit:UInt32}
