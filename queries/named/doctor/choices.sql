-- For each node, the keys that have had a real value in its last finished runs, and those that it named at all.
-- Only the store's newest month is read.
SELECT
    node,
    count() AS runs,
    groupUniqArrayArray(real) AS chosen,
    arraySort(groupUniqArrayArray(arrayConcat(real, unreal))) AS named
FROM
(
    SELECT node, mapKeys(choice) AS real, mapKeys(unchosen) AS unreal
    FROM records
    WHERE kind = 'decision' AND outcome NOT IN ('failed', 'interrupted')
        AND time >= (SELECT subtractDays(max(time), 30) FROM raw_spans WHERE kind = 'decision')
    ORDER BY time DESC
    LIMIT {runs:UInt32} BY node
)
GROUP BY node
