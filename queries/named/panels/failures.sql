-- A pair's newest failures and fallbacks, those of its tools too.
WITH nullIf(reason, '') AS why
SELECT DISTINCT time, turn_id, node, outcome, span_id,
    leftUTF8(if(kind = 'tool', concat(step, ': ', ifNull(why, 'the tool failed')), coalesce(why, nullIf(content, ''))), 300) AS cause
FROM raw_spans
WHERE kind IN ('decision', 'log', 'tool') AND user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')} AND outcome IN ('failed', 'fallback')
ORDER BY time DESC, span_id
LIMIT {limit:UInt32}
