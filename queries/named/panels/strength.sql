-- The strength of each intention: at the period's start, at each change, and at its end.
SELECT at, id AS intention, argMax(text, revision) AS rule, argMax(rule_state.strength, revision) AS strength
FROM intention_history AS rule_state
ARRAY JOIN [
    toDateTime64(greatest(time, {since:DateTime64(6, 'UTC')}), 6, 'UTC'),
    toDateTime64(greatest(time, least({until:DateTime64(6, 'UTC')}, now64(6))), 6, 'UTC')
] AS at
WHERE time < {until:DateTime64(6, 'UTC')} AND entity_id IN (SELECT entity_id FROM ({% include "panels/intentions.sql" %}))
GROUP BY at, intention
ORDER BY at, intention
