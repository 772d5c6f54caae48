-- The records of one turn, in order.
SELECT Timestamp, Duration, SpanAttributes
FROM collector
WHERE SpanAttributes['novaberg.turn_id'] = {turn_id:String} AND SpanAttributes['novaberg.kind'] IN ('decision', 'log')
ORDER BY Timestamp
