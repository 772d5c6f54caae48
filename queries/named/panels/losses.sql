-- What was lost or cut in a period, by cause. A loss without a pair may be this pair's, so it counts too.
WITH addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)) AS lasted_until
SELECT
    toString(if(kind = 'loss', source, 'cut')) AS cause,
    arraySum(groupUniqArray((trace_id, span_id, if(kind = 'loss', lost, 1))).3) AS records,
    max(lasted_until) AS last
FROM raw_spans
WHERE (kind = 'loss' OR cut > 0) AND ((user_id = {user_id:String} AND character_id = {character_id:String}) OR user_id = '')
    AND lasted_until >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
GROUP BY cause
ORDER BY cause = 'cut', records DESC, cause
