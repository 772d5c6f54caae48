-- One row for each of a pair's turns that began in a period. Other statements include this one.
-- `facts` is all that `judge` reads, and most turns share theirs with many others. Merging a turn's nodes would take
-- most of the time, so a digest stands for them, which nodes.sql spells out.
SELECT
{% if all_users %}
    user_id, character_id,
{% endif %}
    turn_id,
{% if with_conversation %}
    max(part.conversation_id) AS conversation,
{% endif %}
    min(started) AS time,
    max(part.ended) AS ended,
{% if with_nodes %}
    maxMap(status_ranks) AS ranks, groupUniqArrayArray(signs) AS conditions_met,
{% endif %}
{% if with_labels %}
    maxMap(part.labels) AS labels,
{% endif %}
    (
        sum(cityHash64(status_ranks.keys, status_ranks.values, signs)),
        max(profile).3,
        if(max(closed), {timeout:Int64}, least({timeout:Int64}, floor({now:DateTime64(6, 'UTC')} - ended)::Int64)),
        min(of_turn_roh) AND time < {expired_before:DateTime64(6, 'UTC')},
        max(part.user_id != '')
    ) AS facts
FROM turn_facts AS part
WHERE {% include "conditions/pair.sql" %} {% include "conditions/no_second_turn.sql" %}
{% if is_dated and not turn_ids %}
    AND {% include "conditions/touches_period.sql" %}
{% endif %}
{% if turn_ids %}
    AND turn_id IN {turn_ids:Array(String)}
{% endif %}
    {% include "conditions/in_filter.sql" %}
GROUP BY turn_id
{% if all_users %}
    , user_id, character_id
{% endif %}
HAVING time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
{% if conversation_id %}
    AND max(part.conversation_id) = {conversation_id:String}
{% endif %}
