-- In how many of each day's turns each node has a row. This layout cannot tell whether one was expected.
SELECT toStartOfDay(Timestamp, 'UTC') AS day, SpanAttributes['novaberg.node'] AS node,
    uniqExact(SpanAttributes['novaberg.turn_id']) AS recorded
FROM collector
WHERE Timestamp >= {since:DateTime64(6, 'UTC')} AND Timestamp < {until:DateTime64(6, 'UTC')}
    AND SpanAttributes['novaberg.pair.user_id'] = {user_id:String}
    AND SpanAttributes['novaberg.pair.character_id'] = {character_id:String}
    AND SpanAttributes['novaberg.kind'] = 'decision'
GROUP BY day, node
