-- What one pair's newest rows name: each node, and each key with its values. The profiles that they were recorded
-- under add the nodes that never ran and the values never chosen.
WITH newest AS
(
    SELECT node, choice, json_keys, unchosen, offered, profile
    FROM raw_spans
    WHERE user_id = {user:String} AND character_id = {character:String} AND kind IN ('decision', 'log')
        AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    ORDER BY time DESC
    LIMIT 20000
)
SELECT
    entry.1 AS node,
    entry.2 AS key,
    arraySort(groupUniqArrayArray(200)(arrayFilter(value -> length(value) <= 64, entry.3))) AS chosen,
    groupUniqArrayArray(200)(entry.4) AS on_offer
FROM
(
    SELECT arrayJoin(arrayConcat(
        [(toString(node), '', emptyArrayString(), emptyArrayString())],
        arrayMap(
            key -> (
                '', toString(key),
                multiIf(
                    NOT mapContains(choice, key), [],
                    NOT has(json_keys, key) OR choice[key] IN ('true', 'false'), [choice[key]],
                    JSONExtract(choice[key], 'Array(String)')
                ),
                CAST(offered[key], 'Array(String)')
            ),
            arrayConcat(mapKeys(choice), mapKeys(unchosen))
        )
    )) AS entry
    FROM newest
    UNION ALL
    SELECT arrayJoin(arrayConcat(
        arrayMap(name -> (name, '', emptyArrayString(), emptyArrayString()), nodes),
        arrayMap(offer -> ('', offer.name, emptyArrayString(), offer.on_offer), dimensions)
    ))
    FROM profiles
    WHERE fingerprint IN (SELECT profile FROM newest)
)
GROUP BY node, key
ORDER BY node, key
LIMIT 2000
