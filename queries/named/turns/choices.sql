-- What the records of some turns chose, in the order of the class Choice. No keys stands for all.
SELECT
{% if all_users %}
    user_id, character_id,
{% endif %}
    turn_id,
    arrayMap(
        entry -> (entry.key, entry.side, entry.own, toUnixTimestamp64Micro(entry.at), entry.value, entry.unchosen),
{% if keys %}
        arrayFilter(entry -> entry.key IN {keys:Array(String)}, said)
{% else %}
        said
{% endif %}
    ) AS choices
FROM turn_facts
WHERE {% include "conditions/pair.sql" %} AND turn_id IN {turn_ids:Array(String)}
    AND hour BETWEEN toStartOfHour({since:DateTime64(6, 'UTC')}) AND {until:DateTime64(6, 'UTC')}
