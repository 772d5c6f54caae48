-- One page of a contract's judgements whose review is complete. An empty pair means any.
SELECT entity_id, revision, user_id, character_id, payload
FROM judgements
WHERE entity_id > {after:String} AND correct IS NOT NULL AND contract = {contract:String}
    AND ({user_id:String} = '' OR (user_id, character_id) = ({user_id:String}, {character_id:String}))
ORDER BY entity_id
LIMIT {limit:UInt32}
