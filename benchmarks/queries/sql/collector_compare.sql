-- In how many of the pairs' days of two weeks each call, failure and choice occurs. The statistics are left out.
SELECT later, feature, count() AS units
FROM
(
    SELECT
        Timestamp >= {middle:DateTime64(6, 'UTC')} AS later,
        groupUniqArrayArray(arrayConcat(
            ['unit', concat(SpanAttributes['novaberg.kind'], ' ', SpanName, ' ', StatusCode)],
            arrayMap(
                key -> concat(SpanAttributes['novaberg.side'], ' ', key, ' ', SpanAttributes[key]),
                arrayFilter(key -> startsWith(key, 'novaberg.choice.'), mapKeys(SpanAttributes))
            )
        )) AS features
    FROM collector
    WHERE Timestamp >= {since:DateTime64(6, 'UTC')} AND Timestamp < {until:DateTime64(6, 'UTC')}
    GROUP BY SpanAttributes['novaberg.pair.user_id'], SpanAttributes['novaberg.pair.character_id'],
        toDate(Timestamp, 'UTC'), later
)
ARRAY JOIN features AS feature
GROUP BY later, feature
ORDER BY units DESC
LIMIT 4000
