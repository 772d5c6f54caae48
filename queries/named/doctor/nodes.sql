-- For each node, in how many of the last closed turns that needed it it has a row.
SELECT node, count() AS turns, countIf(NOT has(missing, node)) AS recorded
FROM
(
    SELECT arrayJoin(expected) AS node, missing
    FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {{ latest }})
    WHERE conversation AND NOT open AND NOT expired
    ORDER BY time DESC
    LIMIT {turns:UInt32} BY node
)
GROUP BY node
ORDER BY node
