-- When one of a pair's turns began and ended. Another pair's turn of that id gives no row.
SELECT turn_id, min(started) AS time, max(facts.ended) AS ended
FROM turn_facts AS facts
WHERE user_id = {user:String} AND character_id = {character:String} AND turn_id = {turn:String}
GROUP BY turn_id
