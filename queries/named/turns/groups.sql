-- The turns of a period, grouped by their facts: how many there are on each of the user's days, and the newest.
SELECT
    facts,
    cityHash64(facts) AS facts_id,
    sumMap([toDate(time, {zone:String})], [1]) AS by_day,
    max(time) AS newest,
{% if listed %}
    arraySlice(arrayReverseSort(groupArray(
        (time, turn_id, ended, labels {% if all_users %}, user_id, character_id {% endif %})
    )), 1, {listed:UInt32}) AS newest_turns,
{% endif %}
    any(turn_id) AS example
FROM ({% include "turns/merged.sql" %})
GROUP BY facts
