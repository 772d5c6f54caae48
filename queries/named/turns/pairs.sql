-- The pairs that the store holds. To be asked about does not make one.
SELECT DISTINCT user_id, character_id FROM raw_spans WHERE user_id != '' AND kind != 'search'
ORDER BY user_id, character_id
