-- For each user who has rules or a character, a number that changes with any of them. The user '' has the rules that pairs share.
-- The users that are wanted, given as CRC32 of their ids, come first, and then those whose rules changed last.
SELECT user_id, sumDistinct(cityHash64(event_id)) AS stamp
FROM events
WHERE entity_type IN ('intention', 'character')
GROUP BY user_id
ORDER BY user_id = '' DESC, CRC32(user_id) IN {wanted:Array(UInt32)} DESC, max(time) DESC, user_id
LIMIT {limit:UInt32}
