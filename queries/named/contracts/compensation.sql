-- The judgement that has this compensation.
SELECT revision, user_id, character_id, payload FROM judgements WHERE has(compensations, {id:String})
