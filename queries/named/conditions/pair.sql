-- The rows that a pair may read, or for the operator those of all pairs that are no experiment's arm.
user_id = {user_id:String} AND character_id = {character_id:String}  -- unless all_users
user_id != '' AND NOT startsWith(user_id, 'exp.')  -- if all_users
AND id_source != {hidden_source:String}  -- if hidden_source
