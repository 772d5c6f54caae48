-- The rows of a period that bear on a search. `marks` has a number for each of its conditions: 0 for a row that it is
-- not about, 1 for one that it is about, and 2 for one that meets it.
SELECT
    user_id, character_id,  -- if all_users
    turn_id, toUnixTimestamp64Micro(time) AS time_us, span_id, kind, side, node, reason != '' AS has_reason,
    step, ${conditions/call_status} AS call_status, outcome, if(status = 'not_run', reason, '') AS cause,  -- if with_calls
    agent,  -- if with_agent
    mapFilter((key, _) -> key IN {keys:Array(String)}, choice) AS chosen, unchosen, json_keys AS not_text,  -- if keys
    choice AS chosen, unchosen, json_keys AS not_text,  -- if all_choices
    duration_ns / 1e6 AS amount,  -- if duration
    if(input_tokens IS NULL AND output_tokens IS NULL, NULL, ifNull(input_tokens, 0) + ifNull(output_tokens, 0)) AS amount,  -- if tokens
    confidence AS amount,  -- if confidence
    ${marks} AS marks
FROM raw_spans
WHERE ${conditions/pair} AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND turn_id IN {turn_ids:Array(String)}  -- if turn_ids
    AND conversation_id = {conversation_id:String}  -- if conversation_id
    AND cityHash64(turn_id) % {parts:UInt32} = {part:UInt32}  -- if parts_of_turns
    AND cityHash64(conversation_id) % {parts:UInt32} = {part:UInt32}  -- if parts_of_conversations
    AND ${wanted}
LIMIT {limit:UInt64}  -- if limit
