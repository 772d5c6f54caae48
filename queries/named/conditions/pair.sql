-- The rows that a pair may read, or for the operator all that are no experiment's arm, nobody's included.
user_id = {user_id:String} AND character_id = {character_id:String}  -- unless all_users
NOT is_arm  -- if all_users
-- A host often logs before it knows whose turn it is. Such rows are no second turn.
AND (user_id != '' OR id_source = 'nobody' OR turn_id NOT IN (  -- if all_users
    SELECT turn_id FROM turn_facts  -- if all_users
    WHERE user_id != '' AND turn_id IN (SELECT turn_id FROM turn_facts WHERE user_id = '' AND id_source = '')  -- if all_users
))  -- if all_users
AND id_source != {hidden_source:String}  -- if hidden_source
