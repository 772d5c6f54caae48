-- The turns in which some conditions hold.
SELECT user_id, character_id, turn_id, conversation FROM ({% include "query/units.sql" %})
WHERE {{ verdict }} = 2 AND NOT began_earlier
