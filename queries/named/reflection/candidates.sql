-- The pairs of a project that have turns which no automatic cycle has seen. Background jobs are still among them.
-- A pair with too few turns for a finding, and no rule that could fade, is left out.
SELECT user_id, character_id, uniqExact(turn_id) AS turns, min(started) AS oldest, any(cycles.ran) AS last_cycle
FROM turn_facts
LEFT JOIN
(
    SELECT
        user_id, character_id, toNullable(time) AS ran,
        parseDateTime64BestEffortOrZero(JSONExtractString(payload, 'seen_until'), 6, 'UTC') AS seen_until
    FROM latest_events
    WHERE entity_type = 'cycle'
) AS cycles USING (user_id, character_id)
WHERE user_id != '' AND service = {project:String} AND started > ifNull(seen_until, toDateTime64(0, 6, 'UTC'))
    AND (user_id, character_id) IN (
        SELECT user_id, character_id FROM turn_facts GROUP BY user_id, character_id HAVING uniq(turn_id) >= {enough_turns:UInt32}
        UNION ALL
        SELECT user_id, character_id FROM events WHERE entity_type = 'intention'
    )
GROUP BY user_id, character_id
HAVING NOT max(is_arm)
