-- Some of a pair's conversations, by their place among all.
SELECT part.conversation_id
FROM turn_facts AS part
WHERE {% include "conditions/pair.sql" %} AND part.conversation_id NOT IN ('', {without:String})
GROUP BY part.conversation_id
ORDER BY {% if from_the_first %} min(started) {% else %} max(started) DESC {% endif %}
LIMIT {taken:UInt32} OFFSET {skipped:UInt8}
