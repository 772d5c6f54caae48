-- Stores the fields of row format 3 as well. An erased pair's earlier rows are still left out.
ALTER TABLE intake_to_raw_spans ${on_cluster} MODIFY QUERY
WITH JSONExtractKeysAndValuesRaw(intake.choice) AS entries
SELECT
    fromUnixTimestamp64Micro(intDiv(time_ns, 1000), 'UTC') AS time,
    toFixedString(unhex(intake.trace_id), 16) AS trace_id,
    reinterpretAsUInt64(reverse(unhex(intake.span_id))) AS span_id,
    reinterpretAsUInt64(reverse(unhex(intake.parent_span_id))) AS parent_span_id,
    mapFromArrays(
        arrayMap(entry -> entry.1, entries),
        arrayMap(entry -> if(startsWith(entry.2, '"'), JSONExtractString(entry.2), entry.2), entries)
    ) AS choice,
    arrayMap(entry -> entry.1, arrayFilter(entry -> NOT startsWith(entry.2, '"'), entries)) AS json_keys,
    duration_ns, service, user_id, character_id, turn_id, kind, art, node, step, round, side, outcome, unchosen,
    offered, reason, confidence, labels, profile, source, content, input_tokens, output_tokens, closes_turn, cut,
    lost, origin, entry_key, conversation_id, agent, error_type, call_id, status, id_source,
    evidence, about, provider, cached_tokens, cache_write_tokens
FROM intake
LEFT JOIN
(
    SELECT entity_id AS tombstone, max(toUnixTimestamp64Nano(time)) AS erased_ns
    FROM events
    WHERE entity_type = 'erasure'
    GROUP BY entity_id
) AS erasures ON tombstone = hex(SHA256(concat(hex(user_id), ':', hex(character_id))))
WHERE time_ns > ifNull(erased_ns, 0)
