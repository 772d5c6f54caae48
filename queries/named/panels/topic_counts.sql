-- How many of a pair's topics met the gate, and the share that it filtered as known.
SELECT
    count() AS all_topics,
    countIf(topics.gated) AS gated,
    countIf(topics.known) AS known,
    known / nullIf(gated, 0) AS filter_rate
FROM topics
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
