-- The mean backed share of a pair's self-reports, on each of the user's days. The first row, without a day, is that
-- of the whole period.
WITH toDateTime(toStartOfDay(time, {zone:String}), 'UTC') AS its_day
SELECT
    if(grouping(its_day) = 1, NULL, its_day) AS day,
    count() AS reports,
    avgOrNull(toFloat64OrNull(choice['backed_share'])) AS backed_share
FROM spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND kind = 'search' AND step = 'backing' AND mapContains(choice, 'backed_share')
GROUP BY GROUPING SETS ((its_day), ())
ORDER BY day NULLS FIRST
