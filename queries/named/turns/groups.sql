-- The turns of a period, grouped by their facts: how many there are on each of the user's days, and the newest.
SELECT
    facts,
    cityHash64(facts) AS facts_id,
    sumMap([toDate(time, {zone:String})], [1]) AS by_day,
    max(time) AS newest,
    arraySlice(arrayReverseSort(groupArray((time, turn_id, ended, labels  -- if listed
        , user_id, character_id  -- if listed_with_owners
    ))), 1, {listed:UInt32}) AS newest_turns,  -- if listed
    any(turn_id) AS example
FROM (${turns/merged})
GROUP BY facts
