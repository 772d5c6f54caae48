-- The rows that a pair may read, or for the operator those of all pairs.
user_id = {user_id:String} AND character_id = {character_id:String}  -- unless all_users
user_id != ''  -- if all_users
AND id_source != {hidden_source:String}  -- if hidden_source
