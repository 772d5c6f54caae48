-- For each stored profile and each action or required tool: today's rules for the calls recorded under that profile.
-- They are those that are `given`, or else those of the newest profile of the same name that declares the action.
-- The empty fingerprint stands for a profile that the store lacks, which takes its rules from any name.
WITH
    arrayFirst(actions -> JSONHas(actions, tool), versions) AS today,
    JSONExtract(today, tool, 'about', 'Array(String)') AS paths
SELECT
    fingerprint, tool, today != '' AS is_action, has(required_tools, tool) AS is_required,
    JSONExtractBool(today, tool, 'once') AS is_once,
    notEmpty(paths) AS has_about, arrayCount(path -> startsWith(path, 'result.'), paths) AS result_paths,
    -- A subject that was read from another argument is not today's subject.
    has_about AND (fingerprint = '' OR arraySort(JSONExtract(recorded, tool, 'about', 'Array(String)')) = arraySort(paths)) AS has_same_about,
    -- Each required tool, whether it counts for the same subject only, and whether the rule was in force back then.
    arrayMap(
        required -> (
            required,
            length(paths) > result_paths AND JSONLength(today, required, 'about') > 0,
            has(JSONExtract(recorded, tool, 'requires', 'Array(String)'), required)
        ),
        JSONExtract(today, tool, 'requires', 'Array(String)')
    ) AS requirements
FROM
(
    WITH
        arrayReverseSort(groupArrayIf((used, name, recorded), recorded != '') OVER ()) AS stored,
        {% if given %} [{given:String}] {% else %} emptyArrayString() {% endif %} AS chosen,
        arrayFlatten(arrayMap(actions -> JSONExtractKeysAndValuesRaw(actions), arrayConcat(chosen, stored.3))) AS declared
    SELECT
        fingerprint, recorded,
        arrayConcat(chosen, arrayFilter(profile -> profile.2 = name OR fingerprint = '', stored).3) AS versions,
        arrayDistinct(arrayFlatten(arrayMap(action -> JSONExtract(action.2, 'requires', 'Array(String)'), declared))) AS required_tools,
        arrayDistinct(arrayConcat(declared.1, required_tools)) AS tools
    FROM
    (
        SELECT entity_id AS fingerprint, max(time) AS used, any(JSONExtractString(payload, 'name')) AS name, any(JSONExtractRaw(payload, 'actions')) AS recorded
        FROM events WHERE entity_type = 'profile' GROUP BY entity_id
        UNION ALL
        SELECT '', toDateTime64(0, 6, 'UTC'), '', ''
    )
)
ARRAY JOIN tools AS tool
