-- The turns that some hashes of counts.sql stand for.
SELECT DISTINCT cityHash64(user_id, character_id, turn_id) AS turn, user_id, character_id, turn_id
FROM turn_facts
WHERE {% include "conditions/pair.sql" %} AND hour >= toStartOfHour({since:DateTime64(6, 'UTC')}) AND hour < {until:DateTime64(6, 'UTC')}
    AND turn IN {turns:Array(UInt64)}
