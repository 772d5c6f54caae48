-- The strength of each intention: at the period's start, at each change, and at its end.
SELECT at, entity_id AS intention, argMax(text, revision) AS rule, argMax(rule_state.strength, revision) AS strength
FROM intention_history AS rule_state
ARRAY JOIN [
    toDateTime64(greatest(time, {since:DateTime64(6, 'UTC')}), 6, 'UTC'),
    toDateTime64(greatest(time, least({until:DateTime64(6, 'UTC')}, now64(6))), 6, 'UTC')
] AS at
WHERE time < {until:DateTime64(6, 'UTC')} AND ((user_id = {user_id:String} AND character_id = {character_id:String} AND scope = 'pair') OR scope = 'global'
    OR (scope = 'project' AND project IN (
        SELECT service FROM turn_facts WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    )))
GROUP BY at, intention
ORDER BY at, intention
