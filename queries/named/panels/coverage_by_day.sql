-- Coverage of each node on each of the user's days. A heat map needs one number for a cell, so where no row was
-- expected, `shade` is -1 (not on the path) or -2 (its turns are still open).
SELECT
    day,
    node,
    sumIf(turns, cell.expected) AS expected,
    sumIf(turns, cell.recorded) AS recorded,
    sumIf(turns, status = 'missing') AS missing,
    sumIf(turns, status = 'pending') AS pending,
    multiIf(expected > 0, recorded / expected, pending > 0, -2, -1) AS shade
FROM coverage_by_day(
    user = {user_id:String}, character = {character_id:String}, zone = {zone:String},
    since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}
) AS cell
GROUP BY day, node
ORDER BY day, node
