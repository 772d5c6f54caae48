-- The failure rate of each tool that ran often enough to have one, over all pairs, in percent.
{% set all_users = true %}
SELECT name AS tool, round(100 * assumeNotNull(failure_rate), 1) AS failed_percent
FROM ({% include "activity/calls.sql" %})
WHERE called = 'tool' AND ok + failed >= 10
ORDER BY tool
