-- Where a word came up in the last seven days: the newest rows, and how many there are.
SELECT Timestamp, SpanAttributes, count() OVER () AS hits
FROM collector
WHERE Timestamp >= now() - INTERVAL 7 DAY
    AND SpanAttributes['novaberg.pair.user_id'] = {user_id:String}
    AND SpanAttributes['novaberg.pair.character_id'] = {character_id:String}
    AND positionCaseInsensitiveUTF8(
        concat(SpanAttributes['novaberg.reason'], ' ', SpanAttributes['novaberg.content']), {word:String}
    ) > 0
ORDER BY Timestamp DESC
LIMIT 5
