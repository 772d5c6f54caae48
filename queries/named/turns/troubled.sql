-- Like newest.sql, but a turn with `untroubled` facts comes only if one of its calls or runs failed.
SELECT turn_id, time, ended, labels, facts, turn_id AS example, cityHash64(facts) AS facts_id, count() OVER () AS all_turns
{% if all_users %}
    , user_id, character_id
{% endif %}
FROM ({% include "turns/merged.sql" %})
WHERE facts_id NOT IN {skipped:Array(UInt64)} AND (facts_id NOT IN {untroubled:Array(UInt64)} OR
{% if not all_users %}
    turn_id IN (SELECT turn_id
{% else %}
    (user_id, character_id, turn_id) IN (SELECT user_id, character_id, turn_id
{% endif %}
    FROM raw_spans
    WHERE {% include "conditions/pair.sql" %} AND outcome = 'failed' AND kind != 'search' AND time >= {since:DateTime64(6, 'UTC')}
        AND {% include "conditions/is_current.sql" %}
))
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32} OFFSET {offset:UInt32}
