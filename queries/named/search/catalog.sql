-- What a pair's newest rows name: nodes, keys with their values, tools, models, agents, and the profiles that the rows
-- came under. Where these rows are the whole log, this also tells when it begins and whether any row of it was cut.
WITH kind IN ('decision', 'log') AS is_record
SELECT
    groupUniqArrayIf(node, is_record AND source != 'idle_hook') AS nodes,
    groupUniqArrayMap(500)(choice) AS chosen,
    groupUniqArrayArray(json_keys) AS not_text,
    groupUniqArrayArray(unchosen_keys) AS left_unchosen,
    groupUniqArrayArrayIf(mapKeys(choice), side = 'user') AS of_user,
    groupUniqArrayArrayMap(200)(offered) AS on_offer,
    groupUniqArrayIf(1000)((kind, step), NOT is_record) AS called,
    groupUniqArray(200)(agent) AS agents,
    groupUniqArrayIf(profile, is_record) AS profiles,
    count() < 20000 AS whole_log,
    minOrNull(time) AS first,
    max(cut) > 0 AS any_cut,
    max(in_conversation) AS any_conversation
FROM
(
    SELECT
        time, kind, node, step, side, source, agent, choice, json_keys, unchosen.keys AS unchosen_keys, offered, profile,
        cut, conversation_id != '' AS in_conversation
    FROM raw_spans
    WHERE {% include "conditions/pair.sql" %} AND kind IN ('decision', 'log', 'tool', 'model')
    ORDER BY time DESC
    LIMIT 20000
)
