-- For a search over many turns: those with the same facts, and whose candidate rows say the same, form one group.
-- For each of those rows it gives the turns by day, and references to the group's newest and oldest rows in that place.
SELECT
    facts,
    any(turn_id) AS example,
    turn_id = {running:String} AS running,
    entries.3 AS candidates,
    count() AS turns,
    sumMapForEach(arrayMap(day -> map(day, 1), entries.2)) AS by_day,
    arrayMap(refs -> arraySlice(arrayReverseSort(refs), 1, {rows:UInt32}), groupArrayForEach(entries.1)) AS newest,
    minForEach(entries.1) AS oldest
FROM (${turns/merged}) AS merged
FULL JOIN
(
    SELECT
        turn_id,
        arraySort(groupUniqArray((
            (time_us, toString(span_id), turn_id), toDate(fromUnixTimestamp64Micro(time_us), {zone:String}), says
        ))) AS entries
    FROM (${search/candidates})
    GROUP BY turn_id
) AS found USING (turn_id)
GROUP BY facts, running, candidates
SETTINGS join_use_nulls = 0
