-- The judgements of one case, in order.
SELECT revision, user_id, character_id, payload
FROM latest_events
WHERE entity_type = 'judgement' AND startsWith(entity_id, {prefix:String})
ORDER BY JSONExtractUInt(payload, 'place'), entity_id
