-- The judgement that has the action of this key, which is also the id of its compensation.
SELECT revision, user_id, character_id, payload
FROM judgements
WHERE arrayExists(act -> JSONExtractString(act, 'key') = {id:String}, JSONExtractArrayRaw(payload, 'acts'))
