-- Failures by what failed and why.
SELECT SpanName, SpanAttributes['novaberg.reason'] AS cause, count() AS failures,
    uniqExact(SpanAttributes['novaberg.pair.user_id']) AS users
FROM collector
WHERE Timestamp >= {since:DateTime64(6, 'UTC')} AND Timestamp < {until:DateTime64(6, 'UTC')} AND StatusCode = 'Error'
GROUP BY SpanName, cause
ORDER BY failures DESC
LIMIT 50
