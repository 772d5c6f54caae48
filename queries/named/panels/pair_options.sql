-- The pairs for Grafana's variable, as `user/character`. Only % and / are escaped, so that the halves can be parted.
SELECT arrayStringConcat(
    arrayMap(id -> replaceAll(replaceAll(id, '%', '%25'), '/', '%2F'), [toString(user_id), toString(character_id)]), '/'
) AS pair
FROM turn_facts
WHERE user_id != ''
GROUP BY user_id, character_id
ORDER BY max(is_arm), max(ended) DESC, pair
LIMIT {limit:UInt32}
