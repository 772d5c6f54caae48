-- The turns that meet some conditions.
SELECT user_id, character_id, turn_id, conversation FROM (${turns/marked}) WHERE ${holds}
