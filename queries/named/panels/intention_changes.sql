-- Each revision of one intention, newest first.
SELECT time, change, why, status, strength
FROM intention_history
WHERE entity_id = {intention:String}
ORDER BY revision DESC
LIMIT {limit:UInt32}
