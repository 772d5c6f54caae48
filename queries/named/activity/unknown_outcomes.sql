-- The audit's unknown outcomes, by action.
SELECT tool, count() AS count, uniqExactIf(user, user != '') AS users, min(time) AS first, max(time) AS last
FROM ({% include "audit/unknown_outcomes.sql" %})
GROUP BY tool
ORDER BY last DESC, tool
