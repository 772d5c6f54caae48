-- Who has a turn of this id, and when. Knowing that, the other queries read that stretch alone.
SELECT user_id, character_id, min(time) AS first, max(time) AS last
FROM raw_spans
WHERE turn_id = {turn_id:String}
GROUP BY user_id, character_id
ORDER BY user_id, character_id
