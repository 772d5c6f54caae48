-- The spans of one turn. Rows without a pair are this turn's too, unless another pair has a turn of the same id.
CREATE OR REPLACE VIEW turn_spans ${on_cluster} AS
WITH (
    SELECT (min(time), max(time), groupUniqArrayIf((toString(user_id), toString(character_id)), user_id != ''))
    FROM raw_spans
    WHERE turn_id = {turn:String}
) AS found
SELECT *
FROM spans
WHERE turn_id = {turn:String} AND turn_id != '' AND time BETWEEN found.1 AND found.2
    AND (
        (user_id = {user:String} AND character_id = {character:String})
        OR (user_id = '' AND found.3 = [({user:String}, {character:String})])
    )
