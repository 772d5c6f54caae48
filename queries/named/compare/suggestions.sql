-- The labels and scores from which a person may pick two sides. A label's values go by first use, as releases do.
SELECT prefix, name, arraySort(groupArray(101)((first_use, value))).2 AS values
FROM
(
    SELECT 'label' AS prefix, label.1 AS name, label.2 AS value, toFloat64(min(started)) AS first_use
    FROM turn_facts ARRAY JOIN CAST(labels, 'Array(Tuple(String, String))') AS label
    WHERE {% include "conditions/pair.sql" %} AND hour < {until:DateTime64(6, 'UTC')}
    GROUP BY name, value
    HAVING max(started) >= {since:DateTime64(6, 'UTC')}
    UNION ALL
    SELECT DISTINCT 'score', name, value, ifNull(number, 0) FROM ({% include "conditions/scores.sql" %})
)
GROUP BY prefix, name
HAVING length(values) BETWEEN 2 AND if(prefix = 'label', 100, 6)
ORDER BY prefix, name
LIMIT 12
