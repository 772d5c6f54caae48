-- The course of each trial of a pair's intentions: the effect, and the bounds of its interval.
SELECT
    parseDateTime64BestEffort(point.time, 6, 'UTC') AS at, JSONExtractString(payload, 'text') AS rule,
    point.effect AS effect, point.low AS low, point.high AS high
FROM latest_events
ARRAY JOIN JSONExtract(payload, 'trial', 'course', 'Array(Tuple(time String, effect Float64, low Float64, high Float64))') AS point
WHERE entity_type = 'intention' AND user_id = {user_id:String} AND character_id = {character_id:String}
ORDER BY at, rule
