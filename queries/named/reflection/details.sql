-- A pair's records since a time that name what was on offer, or that object. An objecting choice is `key=value`.
SELECT
    turn_id, offered,
    if(
        arrayExists(pick -> has({objecting:Array(String)}, concat(pick.1, '=', pick.2)), choices),
        leftUTF8(ifNull(reason, ''), 4000),
        NULL
    ) AS objection
FROM records
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND time >= {since:DateTime64(6, 'UTC')}
    AND side = 'agent' AND (notEmpty(offered) OR objection IS NOT NULL)
ORDER BY time
