-- Coverage of each node in a period. The first row, without a node, sums them all up.
SELECT
    if(grouping(cell.node) = 1, NULL, cell.node) AS node,
    uniqExact(turn_id) AS turns,
    countIf(cell.expected) AS expected,
    countIf(cell.recorded) AS recorded,
    countIf(status = 'missing') AS missing,
    countIf(status = 'not_on_path') AS not_on_path,
    recorded / nullIf(expected, 0) AS coverage,
    recorded / nullIf(countIf(status != 'pending'), 0) AS share_of_all,
    sumMap(map(status, toUInt64(1))) AS statuses
FROM coverage_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}) AS cell
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
GROUP BY GROUPING SETS ((cell.node), ())
ORDER BY node IS NOT NULL, argMax(position, time), node
