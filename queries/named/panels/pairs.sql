-- The pairs to choose from, the one that was last active first. Turns without a pair and experiments' arms come last.
-- The two flags hold for the whole store. Each lets a page of all users leave out a subquery that would find nothing.
SELECT
    user_id, character_id, toDateTime64(max(active), 6, 'UTC') AS last_active,
    countIf(user_id != '' AND NOT max(is_arm)) OVER () AS real_pairs, count() OVER () AS all_pairs
    {% if with_flags %}, min(user_id != '') OVER () AS all_are_paired, NOT max(max(is_below_a_root)) OVER () AS ids_are_plain {% endif %}
FROM
(
    SELECT user_id, character_id, ended AS active, is_arm, length(turn_id) = 49 AS is_below_a_root FROM turn_facts
    UNION ALL
    SELECT DISTINCT user_id, character_id, NULL, is_arm, false FROM raw_spans WHERE user_id != ''
    UNION ALL
    SELECT DISTINCT user_id, character_id, NULL, false, false FROM events WHERE user_id != ''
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
