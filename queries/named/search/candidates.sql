-- The rows of a pair's period that bear on a search's subject. `says` holds what search/tally.py reads of a row.
WITH
    concat(reason, '\n', arrayStringConcat(mapValues(choice), '\n'), '\n'  -- if word_1
        , content  -- if in_content
    ) AS text,  -- if word_1
    true
        AND match(text, {word_1:String})  -- if word_1
        AND match(text, {word_2:String})  -- if word_2
        AND match(text, {word_3:String})  -- if word_3
        AND match(text, {word_4:String})  -- if word_4
    AS has_words
SELECT
    turn_id, toUnixTimestamp64Micro(time) AS time_us, span_id,
    (
        kind, side, reason != '',
        if(kind = 'tool', step, node),  -- if outcomes
        '',  -- unless outcomes
        mapFilter((key, _) -> key IN {keys:Array(String)}, choice), unchosen,  -- if keys
        choice, unchosen,  -- if all_choices
        json_keys,  -- if with_choices
        CAST(map(), 'Map(String, String)') AS nothing, nothing, emptyArrayString(),  -- unless with_choices
        has_words
    ) AS says
FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind IN {kinds:Array(String)}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND turn_id IN {turn_ids:Array(String)}  -- if turn_ids
    AND (node IN {nodes:Array(String)} OR (kind = 'tool' AND step IN {nodes:Array(String)}))  -- if nodes
    AND outcome IN {outcomes:Array(String)}  -- if outcomes
    AND (hasAny(choice.keys, {keys:Array(String)}) OR hasAny(unchosen.keys, {keys:Array(String)}))  -- if keys
    AND has_words  -- if only_words
    AND (kind = 'decision' OR art = 'turn_roh')  -- if any_decision
LIMIT {limit:UInt64}  -- if limit
