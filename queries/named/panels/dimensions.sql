-- The dimensions of a pair's newest turn.
SELECT dimension FROM dominance WHERE user_id = {user_id:String} AND character_id = {character_id:String} ORDER BY position
