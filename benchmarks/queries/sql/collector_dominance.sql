-- How often each value was chosen in the last 50 runs of each node that gives a dimension its value.
SELECT key, SpanAttributes['novaberg.side'] AS side, value, count() AS turns
FROM
(
    SELECT SpanAttributes
    FROM collector
    WHERE SpanName IN ('perzeption', 'perzeption_assistant', 'ei_calc', 'ei_calc_persist', 'gv_node', 'evaluate')
        AND SpanAttributes['novaberg.pair.user_id'] = {user_id:String}
        AND SpanAttributes['novaberg.pair.character_id'] = {character_id:String}
    ORDER BY Timestamp DESC
    LIMIT 50 BY SpanName
)
ARRAY JOIN mapKeys(SpanAttributes) AS key, mapValues(SpanAttributes) AS value
WHERE startsWith(key, 'novaberg.choice.')
GROUP BY key, side, value
