-- For each day: its turns, those of them in which anything failed, and their failed calls of tools and models.
-- With `divide`, the turns before that moment have rows of their own, so that one read serves two periods.
-- The earlier period ends at `before_until`.
SELECT
{% if divide %}
    began < {divide:DateTime64(6, 'UTC')} AS is_before,
{% endif %}
    toDate(began, {zone:String}) AS day, count() AS turns, countIf(has_failed) AS failed_turns, sum(calls) AS failed_calls,
    countIf(is_nobodys) AS turns_without_user
FROM
(
    SELECT min(at) AS began, max(failed) AS has_failed, sum(failed_calls) AS calls, max(no_user) AS is_nobodys
    FROM
    (
        SELECT cityHash64(user_id, character_id, turn_id) AS turn, toDateTime64(started, 6, 'UTC') AS at, false AS failed, 0 AS failed_calls,
            user_id = '' AS no_user
        FROM turn_facts
        WHERE {% include "conditions/pair.sql" %} {% include "conditions/no_second_turn.sql" %} AND hour < {until:DateTime64(6, 'UTC')} AND {% include "conditions/touches_period.sql" %}
            {% include "conditions/in_filter.sql" %}
        UNION ALL
        SELECT cityHash64(user_id, character_id, turn_id) AS turn, min(time), true, uniqExactIf(span_id, kind IN ('tool', 'model')), any(user_id = '')
        FROM raw_spans
        PREWHERE outcome = 'failed'
        WHERE {% include "conditions/pair.sql" %} {% include "conditions/no_second_turn.sql" %} AND kind != 'search' AND turn_id != ''
            AND time >= {since:DateTime64(6, 'UTC')} AND {% include "conditions/is_current.sql" %}
            {% include "conditions/in_filter.sql" %}
        GROUP BY turn
    )
    GROUP BY turn
    HAVING began >= {since:DateTime64(6, 'UTC')} AND began < {until:DateTime64(6, 'UTC')}
{% if divide %}
        AND (began >= {divide:DateTime64(6, 'UTC')} OR began < {before_until:DateTime64(6, 'UTC')})
{% endif %}
)
GROUP BY day
{% if divide %}
    , is_before
{% endif %}
ORDER BY day
