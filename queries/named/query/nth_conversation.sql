-- One of a pair's conversations, counted from the newest, without the one that is running.
SELECT part.conversation_id
FROM turn_facts AS part
WHERE {% include "conditions/pair.sql" %} AND part.conversation_id NOT IN ('', {running_conversation:String})
GROUP BY part.conversation_id
ORDER BY max(started) DESC
LIMIT 1 OFFSET {nth_conversation:UInt8}
