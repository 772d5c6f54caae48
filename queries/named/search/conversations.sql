-- A pair's two newest conversations, other than the one that is running.
SELECT part.conversation_id AS conversation
FROM turn_facts AS part
WHERE ${conditions/pair} AND part.conversation_id NOT IN ('', {running:String})
GROUP BY conversation
ORDER BY max(started) DESC
LIMIT 2
