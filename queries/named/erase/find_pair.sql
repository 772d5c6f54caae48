-- The pair that has this hash, if any table still holds it.
SELECT DISTINCT user_id, character_id
FROM
(
    SELECT DISTINCT toString(user_id) AS user_id, toString(character_id) AS character_id FROM raw_spans
    UNION ALL
    SELECT DISTINCT toString(user_id), toString(character_id) FROM turn_facts
    UNION ALL
    SELECT DISTINCT user_id, character_id FROM events
)
WHERE hex(SHA256(concat(hex(user_id), ':', hex(character_id)))) = {pair_hash:String}
