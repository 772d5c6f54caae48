-- What the records of some turns chose, in the order of the class Choice. No keys stands for all.
SELECT
    turn_id,
    arrayMap(
        entry -> (entry.key, entry.side, entry.own, toUnixTimestamp64Micro(entry.at), entry.value, entry.unchosen),
        arrayFilter(entry -> entry.key IN {keys:Array(String)}, said)  -- if keys
        said  -- unless keys
    ) AS choices
FROM turn_facts
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id IN {turn_ids:Array(String)}
    AND hour BETWEEN toStartOfHour({since:DateTime64(6, 'UTC')}) AND {until:DateTime64(6, 'UTC')}
