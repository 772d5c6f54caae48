-- The failures and fallbacks of a period, each once. A run or a turn that failed counts only where nothing in it did.
SELECT
    user_id, character_id, turn_id, time, span_id, kind, node, outcome, reason, error_type,
    if(kind = 'log', leftUTF8(content, 300), '') AS entry,  -- unless names_only
    ${conditions/failed_name} AS name
FROM raw_spans
PREWHERE outcome IN ('failed', 'fallback')  -- unless failed_only
PREWHERE outcome = 'failed'  -- if failed_only
WHERE ${conditions/pair} AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND kind != 'search'
    AND turn_id IN {turn_ids:Array(String)}  -- if turn_ids
    AND (user_id, character_id, turn_id) IN (SELECT user_id, character_id, turn_id FROM ${filter})  -- if filter
QUALIFY indexOf(['run', 'turn'], kind) = min(indexOf(['run', 'turn'], kind)) OVER (PARTITION BY user_id, character_id, turn_id, outcome)
LIMIT 1 BY user_id, character_id, time, span_id
