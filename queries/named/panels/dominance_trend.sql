-- The top share and the share of never-used values after each of a period's last 500 turns. An empty dimension
-- stands for all.
SELECT time, dimension, window_turns, top_value, top_share, never_used_share
FROM dominance_in(
    user = {user_id:String}, character = {character_id:String}, turns = 500,
    since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}
)
WHERE {dimension:String} = '' OR dimension = {dimension:String}
ORDER BY time, age DESC, position
