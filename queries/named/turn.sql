-- One turn, as its profile judges it.
SELECT turn_id, user_id, character_id, time, ended, path, open, expired, labels, missing
FROM turns_in(since = {first:DateTime64(6, 'UTC')}, until = addSeconds({last:DateTime64(6, 'UTC')}, 1))
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id = {turn_id:String}
