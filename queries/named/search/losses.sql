-- The records of a period that were lost or cut, for one pair. A loss without a pair may concern any, and one that
-- began earlier may last into the period.
SELECT sumIf(lost, kind = 'loss') AS lost_records, countIf(kind != 'loss') AS cut_records
FROM
(
    SELECT DISTINCT trace_id, span_id, kind, lost
    FROM raw_spans
    WHERE user_id IN ({user_id:String}, '') AND character_id IN ({character_id:String}, '')
        AND time < {until:DateTime64(6, 'UTC')}
        AND (
            (kind = 'loss' AND addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)) >= {since:DateTime64(6, 'UTC')})
            OR (user_id != '' AND time >= {since:DateTime64(6, 'UTC')} AND cut > 0)
        )
)
