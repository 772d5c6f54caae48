-- A pair's two newest conversations other than the one that is running, or its oldest.
SELECT part.conversation_id AS conversation
FROM turn_facts AS part
WHERE {% include "conditions/pair.sql" %} AND part.conversation_id != ''
{% if running %}
    AND part.conversation_id != {running:String}
{% endif %}
GROUP BY conversation
ORDER BY
{% if oldest %}
    min(started),
{% endif %}
    max(started) DESC
LIMIT 2
