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
    SELECT
        user_id, character_id, turn_id, time, age, dimension, position, variety, on_offer,
        count() OVER recent AS window_turns,
        countIf(notEmpty(agent_chosen)) OVER recent AS turns,
        countIf(notEmpty(user_chosen)) OVER recent AS user_turns,
        sumMap(mapFromArrays(agent_chosen, arrayMap(_ -> toUInt64(1), agent_chosen))) OVER recent AS agent_seen,
        sumMap(mapFromArrays(user_chosen, arrayMap(_ -> toUInt64(1), user_chosen))) OVER recent AS user_seen,
        sumMapIf(map(agent_why, toUInt64(1)), agent_why != '') OVER recent AS unchosen,
        sumMapIf(map(user_why, toUInt64(1)), user_why != '') OVER recent AS user_unchosen,
        countIf(empty(agent_chosen) AND agent_why = '' AND NOT open) OVER recent AS missing
    FROM
    (
        SELECT
            user_id, character_id, turn_id, time, age, open, dimension, position, variety, on_offer,
            anyIf(chosen, side = 'agent') AS agent_chosen,
            anyIf(chosen, side = 'user') AS user_chosen,
            anyIf(ifNull(unchosen, ''), side = 'agent') AS agent_why,
            anyIf(ifNull(unchosen, ''), side = 'user') AS user_why
        FROM ${database}turn_values_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
        WHERE age < toUInt64({newest:UInt32}) + {window:UInt32}
        GROUP BY user_id, character_id, turn_id, time, age, open, dimension, position, variety, on_offer
    )
    WINDOW recent AS (
        PARTITION BY user_id, character_id, dimension ORDER BY age
        RANGE BETWEEN CURRENT ROW AND toUInt32({window:UInt32} - 1) FOLLOWING
    )
)
WHERE age <= {newest:UInt32}
