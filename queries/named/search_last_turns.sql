-- A pair's newest conversation turns in a period, without the one that asks. For a single turn, finished ones come
-- first. Where the pair has no conversation, such as with the cases of a contract, its other turns serve.
SELECT turn_id, time, ended
FROM
(
    SELECT turn_id, time, ended, open, conversation, max(conversation) OVER () AS converses
    FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
    WHERE user_id = {user:String} AND character_id = {character:String} AND turn_id != {running:String}
        AND notEmpty(status_ranks)
)
WHERE conversation OR NOT converses
ORDER BY open AND {turns:UInt32} = 1, time DESC, turn_id DESC
LIMIT {turns:UInt32} OFFSET {skipped:UInt32}
