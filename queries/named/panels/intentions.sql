-- The rules that hold for a pair, as its prompt has them: one for each pattern, the narrowest that is active.
-- A pair's copy of a wider rule has that rule's id, and holds until that rule is reworded or stopped.
WITH (
    SELECT toString(argMax(service, started)) FROM turn_facts
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND service != ''
) AS own_project
SELECT
    id AS intention, entity_id, text, reason, dimension, category, scope, status, strength, dominant, promotes,
    evidence_count, turns_analysed, created, time AS changed, verdict, effect, low, high, trial_turns
FROM
(
    SELECT *
    FROM
    (
        SELECT * FROM intentions
        WHERE (user_id = {user_id:String} AND character_id = {character_id:String} AND scope = 'pair') OR scope = 'global'
            OR (scope = 'project' AND (project = own_project OR startsWith(project, concat(own_project, '/'))))
        QUALIFY id = entity_id OR countIf(id = entity_id AND status != 'stopped') OVER (PARTITION BY id, text) > 0
        ORDER BY id = entity_id
        LIMIT 1 BY id
    )
    ORDER BY active DESC, indexOf(['pair', 'project', 'global'], scope)
    LIMIT 1 BY pattern
)
ORDER BY active DESC, strength DESC, intention
