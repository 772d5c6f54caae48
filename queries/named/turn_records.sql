-- The records of one turn, and its tool calls that failed, in order.
SELECT
    time, node, step, round, kind, art, side, outcome, choice, json_keys, unchosen, offered, reason, confidence,
    duration_ns, input_tokens, output_tokens, source, content, cut
FROM spans
WHERE (kind IN ('decision', 'log') OR (kind = 'tool' AND outcome = 'failed'))
    AND user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id = {turn_id:String}
    AND time BETWEEN {first:DateTime64(6, 'UTC')} AND {last:DateTime64(6, 'UTC')}
ORDER BY time, span_id
