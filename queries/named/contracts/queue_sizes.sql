-- How long each contract's queue is. An empty pair means any.
SELECT contract, countIf(judgements.queued) AS queued
FROM judgements
WHERE ({user_id:String} = '' OR (user_id, character_id) = ({user_id:String}, {character_id:String}))
GROUP BY contract
ORDER BY min(judged)
