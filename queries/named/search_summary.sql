-- One row on a subject in one pair's period: in how many turns the log could tell, in how many it happened, the
-- turns for each day and value, and references to the newest and oldest rows. A row that came twice counts once.
-- As in the view turn_values_in, a node's own decision outranks a log entry, and of several entries the first counts.
WITH
    notEmpty({keys:Array(String)}) AS by_key,
    notEmpty({outcomes:Array(String)}) AS by_outcome,
    arrayZip({pick_keys:Array(String)}, {pick_values:Array(String)}) AS picks,
    candidates AS
    (
        WITH
            -- The stored keys that are meant: a user's value lies on the user's row, or as `user.<key>` on the agent's.
            if(
                side = {side:String}, {keys:Array(String)},
                if({side:String} = 'user', arrayMap(key -> concat('user.', key), {keys:Array(String)}), [])
            ) AS meant,
            concat(reason, '\n', arrayStringConcat(mapValues(choice), '\n'), '\n', if(by_key, '', content)) AS text,
            empty({words:Array(String)}) OR (
                match(text, {words:Array(String)}[1]) AND match(text, {words:Array(String)}[2])
                AND match(text, {words:Array(String)}[3]) AND match(text, {words:Array(String)}[4])
            ) AS fits
        SELECT
            turn_id,
            groupUniqArray(CAST((
                concat(leftPad(toString(toUnixTimestamp64Micro(time)), 17, '0'), ':', toString(span_id)),
                if(by_outcome, kind NOT IN ('run', 'turn'), kind = 'decision'),
                multiIf(
                    by_outcome, [('node', toString(if(kind = 'tool', step, node)))],
                    by_key, arrayMap(
                        pick -> (if(side = {side:String}, pick.1, substring(pick.1, 6)), pick.2),
                        -- The search that is running is no tool that was used.
                        arrayFilter(pick -> has(meant, pick.1) AND (turn_id, pick.2) != ({running:String}, {tool:String}), choices)
                    ),
                    {ranks:Bool}, choices,
                    []
                ),
                arrayExists(key -> unchosen[key] = 'idle', meant),
                fits,
                reason != ''
            ), 'Tuple(ref String, own Bool, said Array(Tuple(String, String)), idle Bool, fits Bool, explained Bool)')) AS entries
        FROM raw_spans
        WHERE user_id = {user:String} AND character_id = {character:String}
            AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
            AND (empty({nodes:Array(String)}) OR has({nodes:Array(String)}, node) OR (kind = 'tool' AND has({nodes:Array(String)}, step)))
            AND (empty({turns:Array(String)}) OR has({turns:Array(String)}, turn_id))
            AND (kind IN ('decision', 'log') OR (by_outcome AND kind IN ('tool', 'run', 'turn') AND step != {tool:String}))
            AND multiIf(
                by_outcome, has({outcomes:Array(String)}, outcome),
                by_key, hasAny(mapKeys(choice), meant) OR hasAny(mapKeys(unchosen), meant),
                notEmpty({nodes:Array(String)}), true,
                -- The question that is being asked has its own words in it.
                notEmpty({words:Array(String)}), fits AND turn_id != {running:String},
                kind = 'decision' OR art = 'turn_roh'
            )
        GROUP BY turn_id
    ),
    -- Where an absence leaves no row, the turn's other rows must vouch for it.
    vouched AS
    (
        SELECT
            turn_id,
            conversation AND NOT (open OR expired OR turn_id = {running:String}) AS due,
            {by_presence:Bool} AND (conversation OR notEmpty({watchers:Array(String)})) AND turn_id != {running:String}
            AND NOT hasAny(missing, {nodes:Array(String)}) AND (
                mapExists(
                    (node, rank) -> rank >= 3 AND (empty({watchers:Array(String)}) OR has({watchers:Array(String)}, node)),
                    status_ranks
                )
                OR (NOT (by_key OR by_outcome) AND due AND empty(missing) AND hasAll(nodes, {nodes:Array(String)}))
            ) AS watched,
            conversation
        FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
        WHERE user_id = {user:String} AND character_id = {character:String}
            AND (empty({turns:Array(String)}) OR has({turns:Array(String)}, turn_id))
    ),
    judged AS
    (
        WITH
            arraySort(entry -> entry.ref, entries) AS sorted,
            if(
                arrayExists(entry -> entry.own, sorted) AND (by_key OR by_outcome OR empty({words:Array(String)})),
                arrayFilter(entry -> entry.own, sorted),
                if(by_key OR by_outcome, arraySlice(sorted, 1, 1), sorted)
            ) AS ranking,
            arrayFilter(entry -> NOT by_key OR notEmpty(entry.said), ranking) AS real,
            multiIf(
                {per_turn:String} = 'first', arraySlice(real, 1, 1), {per_turn:String} = 'last', arraySlice(real, -1), real
            ) AS counted,
            arrayFilter(entry -> empty(picks) OR hasAny(entry.said, picks), counted) AS matching,
            arrayFilter(entry -> entry.fits, matching) AS fitting
        SELECT
            turn_id, due,
            (watched OR notEmpty(real) OR arrayExists(entry -> entry.idle, ranking))
                AND (conversation OR by_key OR by_outcome OR notEmpty({nodes:Array(String)}) OR notEmpty({words:Array(String)})) AS seen,
            seen AND empty(fitting) = {negated:Bool} AS happened,
            if(happened, if({negated:Bool}, counted, fitting), []) AS hits,
            arrayCount(entry -> entry.explained, matching) AS explained,
            length(matching) - explained AS unexplained,
            arrayDistinct(arrayFlatten(arrayMap(
                entry -> arrayMap(
                    pick -> (toJSONString([pick.1, pick.2]), entry.ref),
                    arrayFilter(pick -> {negated:Bool} OR empty(picks) OR has(picks, pick), entry.said)
                ),
                hits
            ))) AS values,
            toString(toDate(fromUnixTimestamp64Micro(toInt64OrZero(left(hits[1].ref, 17))), {zone:String})) AS day
        FROM candidates FULL JOIN vouched USING (turn_id)
    )
SELECT
    countIf(due OR seen) AS turns,
    countIf(seen) AS seen_turns,
    countIf(happened) AS matches,
    sum(length(hits)) AS total_rows,
    sum(explained) AS explained_rows,
    sum(unexplained) AS unexplained_rows,
    argMax(turn_id, arrayMax(hits.ref)) AS newest_turn,
    arraySlice(arrayReverseSort(groupArrayArray(hits.ref)), 1, {rows:UInt32}) AS newest,
    arraySlice(arraySort(groupArrayArray(hits.ref)), 1, 1) AS oldest,
    sumMap(CAST(arrayMap(value -> (concat(day, value), toUInt64(1)), arrayDistinct(values.1)), 'Map(String, UInt64)')) AS by_day,
    maxMap(CAST(values, 'Map(String, String)')) AS examples
FROM judged
SETTINGS join_use_nulls = 0
