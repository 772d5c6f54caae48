-- The pairs that the store holds.
SELECT DISTINCT user_id, character_id FROM raw_spans WHERE user_id != '' ORDER BY user_id, character_id
