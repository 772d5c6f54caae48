-- The users whose id has some text in it, and the conversations and turns whose id begins with it. Exact ones first.
SELECT
    found.1 AS what, found.2 AS id, user_id, character_id, max(started) AS newest, id = {text:String} AS is_exact
FROM turn_facts
ARRAY JOIN arrayFilter(
    candidate -> if(candidate.1 = 'user', positionCaseInsensitiveUTF8(candidate.2, {text:String}) > 0, startsWith(candidate.2, {text:String})),
    [('user', toString(user_id)), ('conversation', toString(conversation_id)), ('turn', turn_id)]
) AS found
WHERE positionCaseInsensitiveUTF8(user_id, {text:String}) > 0 OR startsWith(conversation_id, {text:String}) OR startsWith(turn_id, {text:String})
GROUP BY what, id, user_id, character_id
ORDER BY is_exact DESC, indexOf(['user', 'conversation', 'turn'], what), newest DESC
LIMIT {limit:UInt32}
