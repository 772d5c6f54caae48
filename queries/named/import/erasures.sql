-- When each of some pairs was last erased. The intake keeps a pair's rows out up to that time.
SELECT user_id, character_id, max(toUnixTimestamp64Micro(time)) AS erased_us
FROM (SELECT arrayJoin(arrayZip({users:Array(String)}, {characters:Array(String)})) AS pair, pair.1 AS user_id, pair.2 AS character_id) AS pairs
INNER JOIN (SELECT entity_id, time FROM events WHERE entity_type = 'erasure') AS erasures
    ON entity_id = hex(SHA256(concat(hex(user_id), ':', hex(character_id))))
GROUP BY user_id, character_id
