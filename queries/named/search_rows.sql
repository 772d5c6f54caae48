-- The rows that search_summary.sql refers to, oldest first. Of an entry's content, only the part around a word comes.
SELECT
    turn_id, time, node, side, nullIf(outcome, '') AS outcome, choice, json_keys,
    nullIf(leftUTF8(raw_spans.reason, {chars:UInt32} + 1), '') AS reason,
    if({around:String} = '', NULL, nullIf(extract(if(match(raw_spans.reason, {around:String}), raw_spans.reason, content), {around:String}), '')) AS excerpt,
    leftPad(lower(hex(raw_spans.span_id)), 16, '0') AS span_id,
    concat(leftPad(toString(toUnixTimestamp64Micro(time)), 17, '0'), ':', toString(raw_spans.span_id)) AS ref,
    if(kind IN ('run', 'turn'), kind, '') AS frame,
    if(kind = 'tool', step, '') AS tool
FROM raw_spans
WHERE user_id = {user:String} AND character_id = {character:String} AND kind NOT IN ('search', 'loss')
    AND time IN (SELECT fromUnixTimestamp64Micro(toInt64(left(arrayJoin({refs:Array(String)}), 17)), 'UTC'))
    AND has({refs:Array(String)}, ref)
ORDER BY ref
LIMIT 1 BY ref
