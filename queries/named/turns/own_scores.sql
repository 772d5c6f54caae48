-- The scores of one turn, and those of its conversation.
SELECT name, value, turn_id = '' AS of_conversation FROM ({% include "conditions/scores.sql" %})
WHERE (turn_id, conversation) IN (({turn_id:String}, ''), ('', {conversation:String}))
ORDER BY name, of_conversation
