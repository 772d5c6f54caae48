-- The turns of a period in which the guard held or flagged a reply.
SELECT
    {% include "conditions/reply_fate.sql" %} AS fate, uniqExact(user_id, character_id, turn_id) AS count,
    uniqExactIf(user_id, user_id != '') AS users, min(time) AS first, max(time) AS last
FROM raw_spans
PREWHERE kind = 'search'
WHERE {% include "conditions/pair.sql" %} AND fate != '' AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    {% include "conditions/in_filter.sql" %}
GROUP BY fate
ORDER BY fate
