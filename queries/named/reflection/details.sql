-- A pair's records since a time that name what was on offer, or that object. An objecting choice is `key=value`.
SELECT
    turn_id, offered,
    if(
        arrayExists(pick -> has({objecting:Array(String)}, concat(pick.1, '=', pick.2)), choices),
        leftUTF8(reason, 4000),
        NULL
    ) AS objection
FROM raw_spans FINAL
WHERE {% include "conditions/pair.sql" %} AND kind IN ('decision', 'log') AND time >= {since:DateTime64(6, 'UTC')}
    AND side = 'agent' AND (notEmpty(offered) OR objection IS NOT NULL)
ORDER BY time
