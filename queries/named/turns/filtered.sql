-- The turns that meet some conditions.
SELECT user_id, character_id, turn_id, conversation FROM ({% include "turns/marked.sql" %}) WHERE {{ holds }}
