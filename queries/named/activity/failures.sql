-- The failures of a period by what failed and why, the commonest first.
SELECT
    if(kind IN ('tool', 'model'), toString(kind), if(name = '', 'run', 'node')) AS what, name,
    {% include "conditions/cause.sql" %} AS cause,
    count() AS failures, uniqExact(user_id, character_id, turn_id) AS turns, uniqExactIf(user_id, user_id != '') AS users,
    min(time) AS first, max(time) AS last,
    count() OVER () AS causes, sum(failures) OVER () AS all_failures
FROM ({% include "turns/failures.sql" %})
GROUP BY what, name, cause
ORDER BY failures DESC, name, cause
LIMIT {limit:UInt32}
