-- What one pair's newest rows name: nodes, keys with their values, and the profiles that the rows came under.
SELECT
    groupUniqArray(node) AS nodes,
    groupUniqArrayMap(500)(choice) AS chosen,
    groupUniqArrayArray(json_keys) AS not_text,
    groupUniqArrayArray(mapKeys(unchosen)) AS left_unchosen,
    groupUniqArrayArrayMap(200)(offered) AS on_offer,
    groupUniqArray(profile) AS profiles
FROM
(
    SELECT node, choice, json_keys, unchosen, offered, profile
    FROM raw_spans
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND kind IN ('decision', 'log')
    ORDER BY time DESC
    LIMIT 20000
)
