-- A row, if the user of a pair also talks to another character.
SELECT 1 AS found FROM raw_spans WHERE user_id = {user_id:String} AND character_id != {character_id:String} LIMIT 1
