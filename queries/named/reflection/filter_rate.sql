-- How many of a pair's topics the gate judged, and the share of those that it filtered as known.
SELECT
    count() AS proposed,
    countIf(gated) AS judged,
    countIf(known) AS filtered,
    filtered / nullIf(judged, 0) AS filtered_share
FROM topics
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
