-- Refers to the decisions of one turn, in order. A turn that only has log entries gives those that hold a choice.
SELECT if(empty(decisions), entries, decisions) AS refs
FROM
(
    WITH concat(leftPad(toString(toUnixTimestamp64Micro(time)), 17, '0'), ':', toString(span_id)) AS ref
    SELECT
        arraySort(groupUniqArrayIf(ref, kind = 'decision')) AS decisions,
        arraySort(groupUniqArrayIf(ref, kind = 'log' AND notEmpty(choice))) AS entries
    FROM raw_spans
    WHERE user_id = {user:String} AND character_id = {character:String} AND turn_id = {turn:String}
        AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
)
