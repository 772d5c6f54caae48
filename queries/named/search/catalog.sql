-- What one pair's newest rows name: nodes, keys with their values, and the profiles that the rows came under.
-- Where these rows are the pair's whole log, this also tells when it begins and whether any row of it was cut.
WITH kind IN ('decision', 'log') AS is_record
SELECT
    groupUniqArrayIf(node, is_record) AS nodes,
    groupUniqArrayMapIf(500)(choice, is_record) AS chosen,
    groupUniqArrayArrayIf(json_keys, is_record) AS not_text,
    groupUniqArrayArrayIf(mapKeys(unchosen), is_record) AS left_unchosen,
    groupUniqArrayArrayMapIf(200)(offered, is_record) AS on_offer,
    groupUniqArrayIf(profile, is_record) AS profiles,
    count() < 20000 AS whole_log,
    minOrNullIf(time, is_record) AS first,
    max(cut) > 0 AS any_cut
FROM
(
    SELECT time, kind, node, choice, json_keys, unchosen, offered, profile, cut
    FROM raw_spans
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND (kind IN ('decision', 'log') OR cut > 0)
    ORDER BY time DESC
    LIMIT 20000
)
