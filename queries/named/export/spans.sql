-- The next page of spans, in the table's own order: all, or a pair's with the losses that may concern any pair.
WITH fromUnixTimestamp64Micro(intDiv({after_time_ns:Int64}, 1000), 'UTC') AS after_time
SELECT
    toUnixTimestamp64Nano(time) AS time_ns,
    lower(hex(raw.trace_id)) AS trace_id,
    leftPad(lower(hex(raw.span_id)), 16, '0') AS span_id,
    if(raw.parent_span_id = 0, '', leftPad(lower(hex(raw.parent_span_id)), 16, '0')) AS parent_span_id,
    duration_ns, service, user_id, character_id, turn_id, kind, art, node, step, round, side, outcome, choice, json_keys,
    unchosen, offered, reason, confidence, labels, profile, source, content, input_tokens, output_tokens, closes_turn,
    cut, lost, origin, entry_key, conversation_id, agent, error_type, call_id, status, id_source,
    evidence, about, provider, cached_tokens, cache_write_tokens
FROM raw_spans AS raw FINAL
WHERE (
        {user:String} = ''
        OR (user_id = {user:String} AND character_id = {character:String})
        OR (user_id = '' AND kind = 'loss')
    )
    -- Spelled out, as the index does not serve a comparison of tuples.
    AND (
        user_id > {after_user_id:String}
        OR (user_id = {after_user_id:String} AND character_id > {after_character_id:String})
        OR (
            user_id = {after_user_id:String} AND character_id = {after_character_id:String} AND time >= after_time
            AND (time > after_time OR (span_id, trace_id) > ({after_span_id:String}, {after_trace_id:String}))
        )
    )
ORDER BY user_id, character_id, time, raw.span_id, raw.trace_id
LIMIT {limit:UInt32}
