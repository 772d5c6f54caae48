-- The judgements with a compensation that is not done. Empty means any.
SELECT revision, user_id, character_id, payload
FROM judgements
WHERE open_compensations > 0 AND ({contract:String} = '' OR contract = {contract:String})
    AND ({user_id:String} = '' OR (user_id, character_id) = ({user_id:String}, {character_id:String}))
ORDER BY judged
