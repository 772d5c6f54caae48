-- What the records of some turns chose, in the order of the class Choice. No keys stands for all.
SELECT
    user_id, character_id,  -- if all_users
    turn_id,
    arrayMap(
        entry -> (entry.key, entry.side, entry.own, toUnixTimestamp64Micro(entry.at), entry.value, entry.unchosen),
        arrayFilter(entry -> entry.key IN {keys:Array(String)}, said)  -- if keys
        said  -- unless keys
    ) AS choices
FROM turn_facts
WHERE ${conditions/pair} AND turn_id IN {turn_ids:Array(String)}
    AND hour BETWEEN toStartOfHour({since:DateTime64(6, 'UTC')}) AND {until:DateTime64(6, 'UTC')}
