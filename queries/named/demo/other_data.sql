-- A row if the store holds anything that the demo did not put there.
SELECT 1 AS found
FROM raw_spans
WHERE kind IN ('decision', 'log') AND (user_id, character_id) != ({user_id:String}, {character_id:String})
    OR kind = 'turn' AND labels['data'] != 'simulated'
LIMIT 1
