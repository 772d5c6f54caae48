-- The stretch that a pair's newest rows of turn_facts before a time cover. They are read from the end of the sort key.
SELECT count() AS rows, minOrNull(hour) AS since, maxOrNull(toDateTime64(ended, 6, 'UTC')) AS last
FROM
(
    SELECT hour, ended FROM turn_facts
    WHERE {% include "conditions/pair.sql" %} AND hour < {until:DateTime64(6, 'UTC')}
    ORDER BY hour DESC
    LIMIT {limit:UInt32}
)
