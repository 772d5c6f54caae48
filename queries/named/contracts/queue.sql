-- What people are asked to review, for each contract: first what holds a case, then the sample. Empty means any.
SELECT revision, user_id, character_id, payload
FROM judgements
WHERE queued AND ({contract:String} = '' OR contract = {contract:String})
    AND ({user_id:String} = '' OR (user_id, character_id) = ({user_id:String}, {character_id:String}))
ORDER BY contract, state = 'accepted', judged
LIMIT {limit:UInt32} BY contract
