-- For each score that was given in a period: how often, its mean, and its commonest values with their counts.
SELECT
    name, sum(given) AS scores, sum(total) / nullIf(sum(numbers), 0) AS mean, count() AS distinct_values,
    arraySlice(arrayReverseSort(groupArray((given, value))), 1, 5) AS commonest
FROM
(
    SELECT name, value, count() AS given, count(number) AS numbers, ifNull(sum(number), 0) AS total
    FROM ({% include "conditions/scores.sql" %})
    WHERE scored < {until:DateTime64(6, 'UTC')}
{% if filter %}
        AND (user_id, character_id, turn_id, conversation) IN (
            SELECT arrayJoin([(user_id, character_id, turn_id, ''), (user_id, character_id, '', conversation)]) FROM {{ filter }}
        )
{% endif %}
    GROUP BY name, value
)
GROUP BY name
ORDER BY scores DESC, name
LIMIT {limit:UInt32}
