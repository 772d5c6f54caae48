-- The cases that changed last, with what holds them. An empty pair means any.
SELECT
    case_id, user_id, character_id,
    max(judgements.changed) AS changed,
    count() AS judged_steps,
    groupArrayIf(step, state IN ('waiting', 'refused', 'rejected')) AS held_at,
    countIf(state IN ('accepted', 'corrected') AND JSONExtractBool(payload, 'awaits_run')) > 0 AS awaits_run,
    countIf(state = 'stale') AS stale,
    sum(judgements.open_compensations) AS open_compensations
FROM judgements
WHERE ({user_id:String} = '' OR (user_id, character_id) = ({user_id:String}, {character_id:String}))
GROUP BY case_id, user_id, character_id
ORDER BY changed DESC
LIMIT {limit:UInt32}
