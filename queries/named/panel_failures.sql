-- A pair's newest failures and fallbacks, those of its tools too.
SELECT time, turn_id, node, outcome,
    leftUTF8(if(kind = 'tool', concat(step, ': ', ifNull(reason, 'the tool failed')), coalesce(reason, content)), 300) AS cause
FROM spans
WHERE kind IN ('decision', 'log', 'tool') AND user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')} AND outcome IN ('failed', 'fallback')
ORDER BY time DESC, span_id
LIMIT {limit:UInt32}
