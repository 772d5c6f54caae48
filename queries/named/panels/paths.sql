-- The paths that a pair's conversation turns took.
SELECT path, count() AS turns, turns / sum(turns) OVER () AS share
FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND conversation
GROUP BY path
ORDER BY turns DESC, path
