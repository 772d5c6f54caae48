-- The records lost in a period, over all pairs, by cause. One that was cut is shorter, but not lost.
SELECT toString(cause) AS cause, toFloat64(sum(records)) AS lost_records
FROM losses
WHERE losses.cause != 'cut' AND until >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
GROUP BY cause
ORDER BY cause
