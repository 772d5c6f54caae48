-- The pairs to choose from, the one that was last active first. Turns without a pair and experiments' arms come last.
SELECT
    user_id, character_id, toDateTime64(max(active), 6, 'UTC') AS last_active,
    countIf(user_id != '' AND NOT max(is_arm)) OVER () AS real_pairs, count() OVER () AS all_pairs
FROM
(
    SELECT user_id, character_id, ended AS active, is_arm FROM turn_facts
    UNION ALL
    SELECT DISTINCT user_id, character_id, NULL, is_arm FROM raw_spans WHERE user_id != ''
    UNION ALL
    SELECT DISTINCT user_id, character_id, NULL, false FROM events WHERE user_id != ''
)
WHERE true
{% if names_user %}
    AND user_id = {user:String}
{% endif %}
{% if names_character %}
    AND character_id = {character:String}
{% endif %}
GROUP BY user_id, character_id
ORDER BY max(is_arm), user_id = '', last_active DESC, user_id, character_id
LIMIT {limit:UInt32}
