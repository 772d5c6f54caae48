-- Each dimension over the window that ends with the period's last turn.
SELECT
    dimension, variety, window_turns, turns, user_turns, top_value, top_share, never_used, never_used_share,
    unchosen, user_unchosen, missing, time
FROM dominance_in(
    user = {user_id:String}, character = {character_id:String}, turns = 1,
    since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}
)
ORDER BY position
