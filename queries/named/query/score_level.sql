-- The level of a row for a condition on a score: that of its turn, or that of its conversation.
{% set scored %}
SELECT user_id, character_id, turn_id, conversation FROM ({% include "conditions/scores.sql" %}) WHERE name = {name:String}
{% endset %}
{% set meeting %}
{{ scored }}
{% if values %} AND (value IN {values:Array(String)} OR has({numbers:Array(Float64)}, ifNull(number, nan))) {% endif %}
{% if is_bounded %} AND number BETWEEN {low:Float64} AND {high:Float64} {% endif %}
{% endset %}
multiIf(
    (user_id, character_id, turn_id, '') IN ({{ meeting }}) OR (user_id, character_id, '', conversation_id) IN ({{ meeting }}), 5,
    (user_id, character_id, turn_id, '') IN ({{ scored }}) OR (user_id, character_id, '', conversation_id) IN ({{ scored }}), 3,
    {% if values or is_bounded %} 0 {% else %} 1 {% endif %}
)
