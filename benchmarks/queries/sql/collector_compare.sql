-- What queries/named/compare/counts.sql gives for two weeks, in one pass, as reading the attributes costs most here.
-- It leaves out scores, of which this history has none, and takes a list as one value.
SELECT
    side, entry.1 AS feature, entry.2 AS is_measure, uniqExactArray(its_units) AS units, sum(arraySum(means)) AS total,
    sum(arraySum(mean -> mean * mean, means)) AS squares, any(turns) AS examples
FROM
(
    SELECT
        side, item.1 AS name, groupArray(unit) AS its_units, groupUniqArray(3)(turn) AS turns,
        mapValues(avgMapIf(map(unit, item.2), isFinite(item.2))) AS means
    FROM
    (
        SELECT turn, unit, features, groupBitOr(own_side) OVER (PARTITION BY unit) AS side
        FROM
        (
            SELECT
                turn,
                conversation = '' OR dateDiff('second', min(began) OVER whole, max(began) OVER whole) > 86400 AS is_day,
                cityHash64(pair, if(is_day, toString(toDate(began, 'UTC')), conversation), is_day) AS unit,
                (began >= {since:DateTime64(6, 'UTC')} AND began < {until:DateTime64(6, 'UTC')})
                    * (1 + (began >= {middle:DateTime64(6, 'UTC')})) AS own_side,
                arrayConcat(
                    [('unit', toFloat64(is_day)), ('measure\tduration', log(milliseconds)), ('measure\ttokens', log(tokens))],
                    arrayMap(name -> (name, nan), happenings),
                    arrayMap(
                        (key, value, number) -> (if(number IS NULL, concat(key, '\t', value), key), ifNull(number, nan)),
                        picks.1, picks.2, arrayMap(toFloat64OrNull, picks.2)
                    )
                ) AS features
            FROM
            (
                WITH
                    SpanAttributes['novaberg.kind'] AS kind,
                    mapFilter((key, _) -> startsWith(key, 'novaberg.choice.'), SpanAttributes) AS choice
                SELECT
                    cityHash64(SpanAttributes['novaberg.pair.user_id'], SpanAttributes['novaberg.pair.character_id']) AS pair,
                    cityHash64(pair, SpanAttributes['novaberg.turn_id']) AS turn,
                    max(SpanAttributes['novaberg.conversation_id']) AS conversation,
                    min(Timestamp) AS began,
                    (max(toUnixTimestamp64Nano(Timestamp) + Duration) - toUnixTimestamp64Nano(began)) / 1e6 AS milliseconds,
                    sumIf(
                        toUInt32OrZero(SpanAttributes['gen_ai.usage.input_tokens']) + toUInt32OrZero(SpanAttributes['gen_ai.usage.output_tokens']),
                        kind = 'model'
                    ) AS tokens,
                    groupUniqArrayIf(concat('call\t', kind, '\t', SpanName), kind IN ('tool', 'model'))
                        || groupUniqArrayIf(concat('event\tfailure\t', SpanName), StatusCode = 'Error') AS happenings,
                    groupUniqArrayArray(arrayZip(
                        arrayMap(key -> concat('choice\t', SpanAttributes['novaberg.side'], key), mapKeys(choice)), mapValues(choice)
                    )) AS picks
                FROM collector
                WHERE Timestamp >= subtractDays({since:DateTime64(6, 'UTC')}, 1) AND Timestamp < addDays({until:DateTime64(6, 'UTC')}, 1)
                GROUP BY pair, turn
            )
            WINDOW whole AS (PARTITION BY cityHash64(pair, conversation))
        )
    )
    ARRAY JOIN features AS item
    WHERE side IN (1, 2)
    GROUP BY side, name
)
ARRAY JOIN arrayDistinct([(name, notEmpty(means)), (extract(name, '^[^\t]*\t?[^\t]*'), 0)]) AS entry
GROUP BY side, entry
ORDER BY units DESC
LIMIT 4000
