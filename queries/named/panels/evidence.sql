-- The turns that back a pair's own intentions, newest first. A wider rule's turns may be another pair's, so they
-- are left out. An empty intention stands for all.
WITH
    JSONExtract(payload, 'references', 'Array(Tuple(turn_id String, time String, seen String))') AS notes,
    notes[indexOf(notes.turn_id, turn_id)] AS note
SELECT
    parseDateTime64BestEffortOrNull(note.time, 6, 'UTC') AS at,
    turn_id,
    nullIf(note.seen, '') AS seen,
    entity_id AS intention,
    JSONExtractString(payload, 'text') AS rule,
    CAST(turn_id IN (
        SELECT turn_id FROM turn_facts WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    ), 'Bool') AS stored
FROM latest_events
ARRAY JOIN JSONExtract(payload, 'evidence', 'Array(String)') AS turn_id
WHERE entity_type = 'intention' AND user_id = {user_id:String} AND character_id = {character_id:String}
    AND user_id != '' AND ({intention:String} = '' OR entity_id = {intention:String})
ORDER BY at DESC, turn_id, intention
LIMIT {limit:UInt32}
