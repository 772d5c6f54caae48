-- How far a pair's log reaches: its first and last record, the hour from which its newest turns before `until` begin,
-- and up to when retention has deleted. Each is read from one end of the sort key.
SELECT
    (
        SELECT minOrNull(time) FROM
        (
            SELECT time FROM raw_spans
            WHERE user_id = {user:String} AND character_id = {character:String} AND kind IN ('decision', 'log')
            ORDER BY time LIMIT 1
        )
    ) AS first,
    minOrNull(hour) AS newest_since,
    maxOrNull(toDateTime64(ended, 6, 'UTC')) AS last,
    (SELECT expired_before FROM retention_policy) AS expired_before
FROM
(
    SELECT hour, ended FROM turn_facts
    WHERE user_id = {user:String} AND character_id = {character:String} AND hour < {until:DateTime64(6, 'UTC')}
    ORDER BY hour DESC
    LIMIT 4000
)
