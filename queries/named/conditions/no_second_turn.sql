-- A host often logs before it knows whose turn it is. Among all users' rows, those are no second turn.
{% if all_users and not all_are_paired %}
AND (user_id != '' OR id_source = 'nobody' OR turn_id NOT IN (
    SELECT turn_id FROM turn_facts
    WHERE user_id != '' AND turn_id IN (SELECT turn_id FROM turn_facts WHERE user_id = '' AND id_source = '')
))
{% endif %}
