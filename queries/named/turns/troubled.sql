-- Like newest.sql, but a turn with `calm` facts comes only if one of its tools failed.
SELECT turn_id, time, ended, labels, facts, turn_id AS example, cityHash64(facts) AS facts_id, count() OVER () AS all_turns
FROM (${turns/merged})
WHERE facts_id NOT IN {skipped:Array(UInt64)} AND (facts_id NOT IN {calm:Array(UInt64)} OR turn_id IN (
    SELECT turn_id FROM raw_spans
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind = 'tool' AND outcome = 'failed'
        AND time >= {since:DateTime64(6, 'UTC')}
))
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32} OFFSET {offset:UInt32}
