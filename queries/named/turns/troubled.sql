-- Like newest.sql, but a turn with `calm` facts comes only if one of its calls or runs failed.
SELECT turn_id, time, ended, labels, facts, turn_id AS example, cityHash64(facts) AS facts_id, count() OVER () AS all_turns
    , user_id, character_id  -- if all_users
FROM (${turns/merged})
WHERE facts_id NOT IN {skipped:Array(UInt64)} AND (facts_id NOT IN {calm:Array(UInt64)} OR
    turn_id IN (SELECT turn_id  -- unless all_users
    (user_id, character_id, turn_id) IN (SELECT user_id, character_id, turn_id  -- if all_users
    FROM raw_spans
    WHERE ${conditions/pair} AND outcome = 'failed' AND kind != 'search' AND time >= {since:DateTime64(6, 'UTC')}
))
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32} OFFSET {offset:UInt32}
