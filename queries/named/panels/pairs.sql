-- The pairs to choose from, the one that was last active first. Turns without a pair and experiments' arms come last.
SELECT user_id, character_id
FROM
(
    SELECT user_id, character_id, max(ended) AS active FROM turn_facts GROUP BY user_id, character_id
    UNION ALL
    SELECT user_id, character_id, NULL FROM raw_spans WHERE user_id != '' GROUP BY user_id, character_id
    UNION ALL
    SELECT user_id, character_id, NULL FROM events WHERE user_id != '' GROUP BY user_id, character_id
)
GROUP BY user_id, character_id
ORDER BY startsWith(user_id, 'exp.'), user_id = '', max(active) DESC, user_id, character_id
