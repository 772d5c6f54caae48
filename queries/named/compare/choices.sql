-- Each value that each turn chose, once, as a feature of units.sql. A list has each of its items.
-- Equal values are gathered first, so that each is parsed once and not for each of its rows.
SELECT chosen, chosen_number, chosen_in
FROM
(
    SELECT
        ifNull(toFloat64OrNull(item), nan) AS chosen_number,
        toLowCardinality(concat(
            'choice\t', if(side = 'user' AND NOT startsWith(key, 'user.'), 'user.', ''), key,
            if(isFinite(chosen_number), '', concat('\t', item))
        )) AS chosen,
        turns
    FROM
    (
        SELECT side, key, stored, has(json_keys, key) AS is_json, groupUniqArray(turn) AS turns
        FROM
        (
            SELECT cityHash64(user_id, character_id, turn_id) AS turn, side, choice, json_keys
            FROM raw_spans
            WHERE {% include "conditions/pair.sql" %} AND time >= {since:DateTime64(6, 'UTC')} AND kind IN ('decision', 'log')
                {% if has_end %} AND time <= {% include "query/last_row_time.sql" %} {% endif %}
        )
        ARRAY JOIN choice.keys AS key, choice.values AS stored
        GROUP BY side, key, stored, is_json
    )
    ARRAY JOIN if(is_json AND startsWith(stored, '['), arrayDistinct(JSONExtract(stored, 'Array(String)')), [stored]) AS item
    WHERE length(item) <= 64
)
ARRAY JOIN turns AS chosen_in
