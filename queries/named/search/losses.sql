-- The records of a period that were lost or cut, for one pair. A loss without a pair may concern any.
SELECT sumIf(records, cause != 'cut') AS lost, sumIf(records, cause = 'cut') AS cut
FROM
(
    SELECT cause, records
    FROM losses
    WHERE ((user_id = {user_id:String} AND character_id = {character_id:String}) OR (user_id = '' AND cause != 'cut'))
        AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    UNION ALL
    -- A loss that began earlier and lasted into the period. The index on `kind` finds it.
    SELECT 'earlier', any(raw_spans.lost)
    FROM raw_spans
    WHERE kind = 'loss' AND (user_id, character_id) IN (({user_id:String}, {character_id:String}), ('', ''))
        AND time < {since:DateTime64(6, 'UTC')}
        AND addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)) >= {since:DateTime64(6, 'UTC')}
    GROUP BY trace_id, span_id
)
