-- The rows that a pair may read, or for the operator all that are no experiment's arm, nobody's included.
{% if not all_users %}
user_id = {user_id:String} AND character_id = {character_id:String}
{% else %}
NOT is_arm
{% endif %}
-- A host often logs before it knows whose turn it is. Such rows are no second turn.
{% if all_users %}
AND (user_id != '' OR id_source = 'nobody' OR turn_id NOT IN (
    SELECT turn_id FROM turn_facts
    WHERE user_id != '' AND turn_id IN (SELECT turn_id FROM turn_facts WHERE user_id = '' AND id_source = '')
))
{% endif %}
{% if hidden_source %}
AND id_source != {hidden_source:String}
{% endif %}
