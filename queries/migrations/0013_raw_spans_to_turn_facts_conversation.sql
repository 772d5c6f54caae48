-- Keeps turn_facts up to date, with each turn's conversation. A batch that is sent again mends a crash in between.
ALTER TABLE raw_spans_to_turn_facts ${on_cluster} MODIFY QUERY
WITH
    kind IN ('decision', 'log') AS is_record,
    -- A node that ran several times shows the highest of its statuses.
    toUInt8(if(
        kind = 'decision',
        transform(outcome, ['interrupted', 'idle', 'decided', 'fallback', 'failed'], [3, 4, 5, 6, 7], 5),
        1 + (outcome = 'failed')
    )) AS status_rank,
    arrayFlatten(arrayMap(
        (k, v) -> arrayMap(
            item -> (toString(k), item, ''),
            if(has(json_keys, k) AND startsWith(v, '['), JSONExtract(v, 'Array(String)'), [v])
        ),
        mapKeys(choice), mapValues(choice)
    )) AS picks
SELECT
    user_id, character_id,
    toDateTime64(intDiv(toUnixTimestamp64Second(time), 3600) * 3600, 0, 'UTC') AS hour,
    turn_id,
    art = 'turn_roh' AS of_turn_roh,
    min(time) AS started,
    max(addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000))) AS ended,
    max(toString(raw_spans.service)) AS service,
    max(raw_spans.conversation_id) AS conversation_id,
    max(toString(raw_spans.id_source)) AS id_source,
    maxMap(CAST(raw_spans.labels, 'Map(String, String)')) AS labels,
    max((toUInt8((raw_spans.profile != '') * (1 + (kind = 'decision'))), time, toString(raw_spans.profile))) AS profile,
    max(toUInt8(closes_turn OR origin = 'import')) AS closed,
    maxMapIf(map(toString(node), status_rank), is_record) AS status_ranks,
    groupUniqArrayArrayIf(
        arrayFilter(
            sign -> sign IN (
                SELECT arrayJoin(JSONExtract(arrayJoin(JSONExtractKeysAndValuesRaw(payload, 'paths')).2, 'when', 'Array(String)'))
                FROM events
                WHERE entity_type = 'profile'
            ),
            arrayConcat(
                [toString(node)],
                arrayMap(pick -> concat(node, '.', pick.1), picks),
                arrayMap(pick -> concat(node, '.', pick.1, '=', pick.2), picks)
            )
        ),
        is_record
    ) AS signs,
    arraySort(entry -> entry.4, groupArrayArrayIf(
        arrayMap(
            entry -> (
                if(startsWith(entry.1, 'user.'), substring(entry.1, 6), entry.1),
                if(startsWith(entry.1, 'user.'), 'user', toString(side)),
                CAST(kind = 'decision', 'Bool'), time, entry.2, entry.3
            ),
            arrayConcat(
                picks,
                arrayMap((key, why) -> (toString(key), '', toString(why)), mapKeys(unchosen), mapValues(unchosen))
            )
        ),
        is_record
    )) AS said
FROM raw_spans
WHERE turn_id != '' AND kind IN ('decision', 'log', 'turn', 'run')
GROUP BY user_id, character_id, hour, turn_id, of_turn_roh
