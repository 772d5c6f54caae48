-- The turns of a pair.
SELECT DISTINCT turn_id FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id != ''
