-- Coverage of each node on each of the user's days. A heat map needs one number for a cell, so where no row was
-- expected, `shade` is -1 (not on the path) or -2 (its turns are still open).
SELECT
    toDateTime(toStartOfDay(time, {zone:String}), 'UTC') AS day,
    node,
    countIf(cell.expected) AS expected,
    countIf(cell.recorded) AS recorded,
    countIf(status = 'missing') AS missing,
    countIf(status = 'pending') AS pending,
    multiIf(expected > 0, recorded / expected, pending > 0, -2, -1) AS shade
FROM coverage_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}) AS cell
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
GROUP BY day, node
ORDER BY day, node
