-- For each turn, the rows that bear on a search's subject, in order. search/groups.sql includes this statement.
-- An entry is a reference to its row, the user's day, and what the class Candidate holds.
WITH
    notEmpty({keys:Array(String)}) AS by_key,
    notEmpty({outcomes:Array(String)}) AS by_outcome,
    -- A user's value lies on the user's row, or as `user.<key>` on the agent's.
    if(side = {side:String}, {keys:Array(String)}, {prefixed_keys:Array(String)}) AS meant,
    concat(reason, '\n', arrayStringConcat(mapValues(choice), '\n'), '\n', if(by_key, '', content)) AS text,
    empty({words:Array(String)}) OR (
        match(text, {words:Array(String)}[1]) AND match(text, {words:Array(String)}[2])
        AND match(text, {words:Array(String)}[3]) AND match(text, {words:Array(String)}[4])
    ) AS fits
SELECT
    turn_id,
    arraySort(groupUniqArray((
        concat(leftPad(toString(toUnixTimestamp64Micro(time)), 17, '0'), ':', toString(span_id), ' ', turn_id),
        toDate(time, {zone:String}),
        (
            kind, side, if(by_outcome, if(kind = 'tool', step, node), ''),
            if(by_key OR {all_choices:Bool}, arrayFilter(pick -> NOT by_key OR has(meant, pick.1), choices), []),
            by_key AND arrayExists(key -> unchosen[key] = 'idle', meant),
            fits, reason != ''
        )
    ))) AS entries
FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND (empty({nodes:Array(String)}) OR node IN {nodes:Array(String)} OR (kind = 'tool' AND step IN {nodes:Array(String)}))
    AND (empty({turn_ids:Array(String)}) OR turn_id IN {turn_ids:Array(String)})
    AND (kind IN ('decision', 'log') OR (by_outcome AND kind IN ('tool', 'run', 'turn') AND step != {tool:String}))
    AND multiIf(
        by_outcome, outcome IN {outcomes:Array(String)},
        by_key, hasAny(mapKeys(choice), meant) OR hasAny(mapKeys(unchosen), meant),
        notEmpty({nodes:Array(String)}), true,
        -- The question that is being asked has its own words in it.
        notEmpty({words:Array(String)}), fits AND turn_id != {running:String},
        kind = 'decision' OR art = 'turn_roh'
    )
GROUP BY turn_id
