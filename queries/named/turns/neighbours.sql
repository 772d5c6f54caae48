-- For each group of turns with the same facts: its last turn before a given one, and its first turn after it.
WITH (time, turn_id) AS place, ({time:DateTime64(6, 'UTC')}, {turn_id:String}) AS given
SELECT facts, any(turn_id) AS example, maxIf(place, place < given) AS earlier, minIf(place, place > given) AS later
FROM ({% include "turns/merged.sql" %})
GROUP BY facts
