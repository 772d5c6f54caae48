-- The intentions of a pair, of its projects and of everyone, as they stand now.
SELECT
    entity_id AS intention, text, reason, dimension, category, scope, status, strength, dominant, promotes,
    evidence_count, turns_analysed, created, time AS changed
FROM intentions
WHERE ((user_id = {user_id:String} AND character_id = {character_id:String} AND scope = 'pair') OR scope = 'global'
    OR (scope = 'project' AND project IN (
        SELECT service FROM turn_facts WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    )))
ORDER BY active DESC, strength DESC, intention
