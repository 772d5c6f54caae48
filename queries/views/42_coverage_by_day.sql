-- In how many of a pair's turns, on each of the user's days, each node had each status.
-- Most turns are alike in all that turns_in judges them by, so only one of each sort is judged.
-- ClickHouse 25.8 computes `sorts` anew at each use, so neither a sort nor its example may depend on chance or on merges.
CREATE OR REPLACE VIEW coverage_by_day ${on_cluster} AS
WITH (
    SELECT groupArray((example, by_day.1, by_day.2))
    FROM
    (
        SELECT argMin(turn_id, (time, turn_id)) AS example, sumMap([toStartOfDay(time, {zone:String})], [1]) AS by_day
        FROM
        (
            WITH assumeNotNull((SELECT max(turn_timeout_seconds) FROM profiles)) AS longest_timeout
            SELECT
                turn_id,
                min(started) AS time,
                cityHash64(
                    maxMap(status_ranks.keys, status_ranks.values), arraySort(groupUniqArrayArray(signs)), min(of_turn_roh),
                    max(profile).3,
                    time < assumeNotNull((SELECT expired_before FROM retention_policy)),
                    -- A turn that may still be open is a sort of its own.
                    if(max(closed) OR addSeconds(max(ended), longest_timeout) < now64(6), '', turn_id)
                ) AS sort
            FROM turn_facts
            WHERE user_id = {user:String} AND character_id = {character:String}
            GROUP BY turn_id
            HAVING time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
        )
        GROUP BY sort
    )
) AS sorts
SELECT toDateTime(start, 'UTC') AS day, node, status, recorded, expected, sum(alike) AS turns
FROM
(
    SELECT turn_id, node, status, recorded, expected
    FROM ${database}coverage_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
    WHERE user_id = {user:String} AND character_id = {character:String} AND turn_id IN (SELECT arrayJoin(sorts.1))
) AS judged
JOIN
(
    SELECT sort.1 AS turn_id, start, alike
    FROM (SELECT arrayJoin(sorts) AS sort)
    ARRAY JOIN sort.2 AS start, sort.3 AS alike
) AS counted USING turn_id
GROUP BY day, node, status, recorded, expected
