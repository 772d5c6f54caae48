-- What was lost or cut in a period, by cause. A loss without a pair may be this pair's, so it counts too.
SELECT toString(cause) AS cause, sum(loss.records) AS records, max(loss.until) AS last
FROM losses AS loss
WHERE ((user_id = {user_id:String} AND character_id = {character_id:String}) OR user_id = '')
    AND loss.until >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
GROUP BY cause
ORDER BY cause = 'cut', records DESC, cause
