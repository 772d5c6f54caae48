-- A pair's two newest conversations other than the one that is running, or its oldest.
SELECT part.conversation_id AS conversation
FROM turn_facts AS part
WHERE ${conditions/pair} AND part.conversation_id != ''
    AND part.conversation_id != {running:String}  -- if running
GROUP BY conversation
ORDER BY
    min(started),  -- if oldest
    max(started) DESC
LIMIT 2
