-- What each turn chose. A key of the user's side has its prefix.
SELECT
    user_id AS of_user, character_id AS of_character, turn_id AS of_turn,
    groupArrayArray(arrayMap(
        entry -> (if(entry.side = 'user', concat('user.', entry.key), entry.key), entry.value),
        arrayFilter(entry -> entry.unchosen = '' AND length(entry.value) <= 64, said)
    )) AS picks
FROM turn_facts
WHERE ${conditions/pair} AND hour >= toStartOfHour({since:DateTime64(6, 'UTC')}) AND hour < {until:DateTime64(6, 'UTC')}
GROUP BY user_id, character_id, turn_id
