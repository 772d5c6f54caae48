-- For each conversation turn of a period and each dimension: the distribution over the window that ends with it.
-- Unchosen and missing values stand beside the distribution. With no value at all, nothing is "never used".
-- `newest` bounds how many of a pair's turns get a row. No window reaches back past `since`.
CREATE OR REPLACE VIEW dominance_between ${on_cluster} AS
WITH
    arrayConcat(on_offer, arraySort(arrayFilter(
        value -> NOT has(on_offer, value), arrayDistinct(arrayConcat(mapKeys(agent_seen), mapKeys(user_seen)))
    ))) AS listed,
    arrayMap(value -> agent_seen[value], listed) AS agent_numbers,
    arrayMax(agent_numbers) AS top_count
SELECT
    user_id, character_id, turn_id, time, age, dimension, position, variety,
    window_turns,
    turns,
    user_turns,
    mapFromArrays(listed, agent_numbers) AS agent_counts,
    mapFromArrays(listed, arrayMap(value -> user_seen[value], listed)) AS user_counts,
    if(turns = 0, NULL, listed[indexOf(agent_numbers, top_count)]) AS top_value,
    top_count / nullIf(turns, 0) AS top_share,
    arrayFilter(value -> turns > 0 AND agent_seen[value] = 0, on_offer) AS never_used,
    if(turns = 0, NULL, length(never_used) / length(on_offer)) AS never_used_share,
    arraySlice(listed, length(on_offer) + 1) AS outside_schema,
    unchosen, user_unchosen, missing
FROM
(
    -- Each turn is counted in every window that holds it. A window takes the profile of the turn that ends it.
    SELECT
        user_id, character_id, dimension,
        window_age AS age,
        argMin((one.turn_id, one.time, one.position, one.variety, one.on_offer), one.age) AS last,
        last.1 AS turn_id, last.2 AS time, last.3 AS position, last.4 AS variety, last.5 AS on_offer,
        countIf(is_agent) AS window_turns,
        countIf(is_agent AND notEmpty(chosen)) AS turns,
        countIf(NOT is_agent AND notEmpty(chosen)) AS user_turns,
        sumMapIf(counted, is_agent) AS agent_seen,
        sumMapIf(counted, NOT is_agent) AS user_seen,
        sumMapIf(map(why, toUInt64(1)), is_agent AND why != '') AS unchosen,
        sumMapIf(map(why, toUInt64(1)), NOT is_agent AND why != '') AS user_unchosen,
        countIf(is_agent AND empty(chosen) AND why = '' AND NOT open) AS missing
    FROM
    (
        SELECT
            user_id, character_id, turn_id, time, age, open, dimension, position, variety, on_offer, chosen,
            side = 'agent' AS is_agent,
            ifNull(unchosen, '') AS why,
            mapFromArrays(chosen, arrayMap(_ -> toUInt64(1), chosen)) AS counted,
            arrayJoin(range(
                toUInt32(greatest(age - {window:UInt32} + 1, 1)), toUInt32(least(age, {newest:UInt32}) + 1)
            )) AS window_age
        FROM ${database}turn_values_in(
            since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')},
            newest = toUInt32(least({newest:UInt32} + {window:UInt32} - 1, ${all}))
        )
    ) AS one
    GROUP BY user_id, character_id, dimension, window_age
    HAVING min(one.age) = window_age
)
