-- The labels and scores that have a few values, from which a person may pick two sides.
SELECT prefix, name, arraySort(groupUniqArray(7)(value)) AS values
FROM
(
    SELECT 'label' AS prefix, label.1 AS name, label.2 AS value
    FROM turn_facts ARRAY JOIN CAST(labels, 'Array(Tuple(String, String))') AS label
    WHERE {% include "conditions/pair.sql" %} AND hour >= {since:DateTime64(6, 'UTC')} AND hour < {until:DateTime64(6, 'UTC')}
    UNION ALL
    SELECT 'score', name, value FROM ({% include "conditions/scores.sql" %})
)
GROUP BY prefix, name
HAVING length(values) BETWEEN 2 AND 6
ORDER BY prefix, name
LIMIT 12
