-- For each day: its turns, those of them in which anything failed, and their failed calls.
SELECT toDate(began, 'UTC') AS day, count() AS turns, countIf(failed) AS failed_turns, sum(calls) AS failed_calls
FROM
(
    SELECT min(Timestamp) AS began, max(StatusCode = 'Error') AS failed,
        countIf(StatusCode = 'Error' AND SpanAttributes['novaberg.kind'] IN ('tool', 'model')) AS calls
    FROM collector
    WHERE Timestamp >= {since:DateTime64(6, 'UTC')} AND Timestamp < {until:DateTime64(6, 'UTC')}
    GROUP BY SpanAttributes['novaberg.turn_id']
)
GROUP BY day
