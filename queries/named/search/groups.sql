-- The turns of a search, grouped by their facts and by what their candidate rows say. For each of those rows, it
-- gives the turns by day, and references to the group's newest and oldest rows in that place.
SELECT
    facts,
    turn_id = {running:String} AS running,
    entries.3 AS candidates,
    count() AS turns,
    sumMapForEach(arrayMap(day -> map(day, 1), entries.2)) AS by_day,
    arrayMap(refs -> arraySlice(arrayReverseSort(refs), 1, {rows:UInt32}), groupArrayForEach(entries.1)) AS newest,
    minForEach(entries.1) AS oldest
FROM (${turns/merged}) AS merged
FULL JOIN (${search/candidates}) AS found USING (turn_id)
GROUP BY facts, running, candidates
SETTINGS join_use_nulls = 0
