-- The rows that a pair may read, or for the operator all that are no experiment's arm, nobody's included.
{% if not all_users %}
user_id = {user_id:String} AND character_id = {character_id:String}
{% else %}
NOT is_arm
{% endif %}
{% if hidden_source %}
AND id_source != {hidden_source:String}
{% endif %}
