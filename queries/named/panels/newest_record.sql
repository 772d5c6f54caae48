-- When the pair's newest record was made. A spool that does not drain shows in the store only as this growing old.
SELECT maxOrNull(time) AS newest, dateDiff('second', newest, now64()) AS age_seconds
FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
