-- The audit's unknown outcomes that are older than a turn's timeout, by tool. A call without a pair cannot be settled.
{% set all_users = true %}
SELECT tool, toFloat64(count()) AS calls
FROM ({% include "audit/unknown_outcomes.sql" %})
WHERE user != '' AND time < subtractSeconds({until:DateTime64(6, 'UTC')}, assumeNotNull((SELECT max(turn_timeout_seconds) FROM profiles)))
GROUP BY tool
ORDER BY tool
