-- When a pair's log begins. With `before`, any earlier record will do, which spares reading a part of each month.
SELECT time FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND kind IN ('decision', 'log', 'tool', 'model')
{% if before %}
    AND time < {before:DateTime64(6, 'UTC')}
{% else %}
ORDER BY time
{% endif %}
LIMIT 1
