-- A pair's conversation turns on each of the user's days.
SELECT toDateTime(toStartOfDay(time, {zone:String}), 'UTC') AS day, count() AS turns
FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND conversation
GROUP BY day
ORDER BY day
