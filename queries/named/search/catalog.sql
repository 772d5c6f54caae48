-- What one pair's newest rows name: each node, and each key with its values, and the profiles that they came under.
SELECT
    if(key = '', node, '') AS name,
    key,
    arraySort(groupUniqArrayArray(200)(arrayFilter(value -> length(value) <= 64, multiIf(
        NOT mapContains(choice, key), [],
        NOT has(json_keys, key) OR choice[key] IN ('true', 'false'), [choice[key]],
        JSONExtract(choice[key], 'Array(String)')
    )))) AS chosen,
    groupUniqArrayArray(200)(offered[key]) AS on_offer,
    groupUniqArray(profile) AS profiles
FROM
(
    SELECT node, choice, json_keys, unchosen, offered, profile
    FROM raw_spans
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind IN ('decision', 'log')
    ORDER BY time DESC
    LIMIT 20000
)
ARRAY JOIN arrayConcat([''], mapKeys(choice), mapKeys(unchosen)) AS key
GROUP BY name, key
ORDER BY name, key
LIMIT 2000
