-- How often each side showed each value, in the window that ends with the period's last turn. A side that gave no
-- value at all has no counts. An empty dimension stands for all.
SELECT
    dimension, value,
    if(turns = 0, NULL, agent_counts[value]) AS agent,
    if(user_turns = 0, NULL, user_counts[value]) AS user,
    agent / turns AS agent_share,
    user / user_turns AS user_share,
    CAST(NOT has(outside_schema, value), 'Bool') AS on_offer
FROM dominance_in(
    user = {user_id:String}, character = {character_id:String}, turns = 1,
    since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}
)
ARRAY JOIN mapKeys(agent_counts) AS value, arrayEnumerate(mapKeys(agent_counts)) AS place
WHERE {dimension:String} = '' OR dimension = {dimension:String}
ORDER BY position, place
