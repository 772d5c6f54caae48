-- For each node, over all pairs: how many turns in a row, up to the newest, expected it and have no row of it.
SELECT node, toFloat64(countIf(time > last_heard)) AS silent_turns
FROM
(
    SELECT node, time, maxIf(time, recorded) OVER (PARTITION BY node) AS last_heard
    FROM coverage_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
    WHERE expected
)
GROUP BY node
ORDER BY node
