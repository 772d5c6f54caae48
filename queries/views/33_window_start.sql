-- One row: a time from which on a pair has its last `turns` conversation turns before `until`, so that a window need
-- not read the whole log. The newest facts give a guess; where other jobs fill those, it is the beginning of time.
CREATE OR REPLACE VIEW window_start ${on_cluster} AS
WITH assumeNotNull((
    SELECT min(started)
    FROM
    (
        SELECT started
        FROM turn_facts
        WHERE user_id = {user:String} AND character_id = {character:String} AND hour < {until:DateTime64(6, 'UTC')}
        ORDER BY hour DESC
        LIMIT 5 * {turns:UInt32}
    )
)) AS guess
SELECT if(count() >= {turns:UInt32}, guess, toDateTime64(${earliest}, 6, 'UTC')) AS since
FROM ${database}turns_in(since = guess, until = {until:DateTime64(6, 'UTC')})
WHERE user_id = {user:String} AND character_id = {character:String} AND conversation
