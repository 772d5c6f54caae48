-- The users, conversations and turns whose id has some text in it, and the subjects that do. Exact ones come first.
SELECT what, id, user_id, character_id, max(at) AS newest, max(is_same) AS is_exact
FROM
(
    SELECT found.1 AS what, found.2 AS id, user_id, character_id, toDateTime64(started, 6, 'UTC') AS at, id = {text:String} AS is_same
    FROM turn_facts
    ARRAY JOIN arrayFilter(
        candidate -> positionCaseInsensitiveUTF8(candidate.2, {text:String}) > 0,
        [('user', toString(user_id)), ('conversation', toString(conversation_id)), ('turn', turn_id)]
    ) AS found
    WHERE positionCaseInsensitiveUTF8(concat(user_id, ' ', conversation_id, ' ', turn_id), {text:String}) > 0
    UNION ALL
    SELECT 'subject', subject, user_id, character_id, time, subject_key = {subject_key:String}
    FROM (SELECT user_id, character_id, time, about, subject_keys FROM raw_spans PREWHERE notEmpty(about))
    ARRAY JOIN about AS subject, subject_keys AS subject_key
    WHERE position(subject_key, {subject_key:String}) > 0
)
GROUP BY what, id, user_id, character_id
ORDER BY is_exact DESC, indexOf(['user', 'conversation', 'subject', 'turn'], what), newest DESC
LIMIT {limit:UInt32}
