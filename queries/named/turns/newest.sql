-- The turns of a period, newest first, without those whose facts are to be skipped.
SELECT turn_id, time, ended, labels, facts, turn_id AS example, cityHash64(facts) AS facts_id
{% if all_users %}
    , user_id, character_id
{% endif %}
FROM ({% include "turns/merged.sql" %})
{% if skipped %}
WHERE facts_id NOT IN {skipped:Array(UInt64)}
{% endif %}
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32} OFFSET {offset:UInt32}
