-- The turns that have a call or a claim about a subject, or else a reply with some fate. It narrows a filter further.
SELECT user_id, character_id, turn_id, conversation_id AS conversation
FROM raw_spans
WHERE {% include "conditions/pair.sql" %}
    AND {% if subject %} has(subject_keys, {subject:String}) {% else %} {% include "conditions/reply_fate.sql" %} = {fate:String} {% endif %}
    {% include "conditions/in_filter.sql" %}
