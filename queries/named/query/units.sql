-- One row for each turn, or for each conversation, with its level for each condition. The search, the page's filter and
-- `compare` all read this. A turn belongs to the period in which it began, however long it then waited for a person.
{% set pair %}{% include "conditions/pair.sql" %}{% endset %}
SELECT
    user_id, character_id,
    {% if by_conversation %} max(row.turn_id) AS turn_id, {% else %} row.turn_id AS turn_id, {% endif %}
    max(conversation_id) AS conversation, min(time) AS began, began_earlier,
    {% if with_order %} {{ first_times }} AS first_times, {{ last_times }} AS last_times, {% endif %}
    {% if with_features %} {% include "compare/features.sql" %}, {% endif %}
    {% if with_evidence %} {% include "search/evidence.sql" %}, {% endif %}
    {{ levels }} AS levels
FROM
(
    SELECT
        *,
        {% if row_levels %} {{ row_levels }}, {% endif %}
        {% if has_start %}
        (user_id, character_id, turn_id) IN (
            SELECT user_id, character_id, turn_id FROM turn_facts
            WHERE {{ pair }} AND hour < {since:DateTime64(6, 'UTC')} AND started < {since:DateTime64(6, 'UTC')}
                AND {% include "conditions/touches_period.sql" %}
                AND {% include "query/is_no_job.sql" %}
        ) AS began_earlier
        {% else %} false AS began_earlier {% endif %}
    FROM raw_spans
    WHERE {{ pair }} {% include "conditions/no_second_turn.sql" %} AND kind NOT IN ('score', 'search', 'loss')
        {% if has_start %} AND time >= {since:DateTime64(6, 'UTC')} {% endif %}
        {% if has_end %}
        AND time <= {% include "query/last_row_time.sql" %}
        AND (time < {until:DateTime64(6, 'UTC')} OR (user_id, character_id, turn_id) IN (
            SELECT user_id, character_id, turn_id FROM turn_facts
            WHERE {{ pair }} AND hour > subtractHours({since:DateTime64(6, 'UTC')}, 1) AND hour < {until:DateTime64(6, 'UTC')}
                AND started < {until:DateTime64(6, 'UTC')}
                AND {% include "query/is_no_job.sql" %}
        ))
        {% endif %}
        {% if turn_id %} AND turn_id = {turn_id:String} {% endif %}
        {% if conversation_id %} AND conversation_id = {conversation_id:String} {% endif %}
        {% if taken %} AND conversation_id IN ({% include "query/conversations.sql" %}) {% endif %}
        {% if last_turns %} AND (user_id, character_id, turn_id) IN ({% include "query/last_turns.sql" %}) {% endif %}
        {% if with_calls or with_features %} AND span_id NOT IN ({% include "conditions/superseded.sql" %}) {% endif %}
        {% if running_turn %}
        -- The search that is running is no tool that was used.
        AND NOT (turn_id = {running_turn:String} AND (
            step = {search_tool:String} OR choice['tool'] IN ({search_tool:String}, concat('["', {search_tool:String}, '"]'))
        ))
        {% endif %}
) AS row
GROUP BY user_id, character_id, began_earlier,
    {% if by_conversation %} conversation_id, if(conversation_id = '', row.turn_id, '') {% else %} row.turn_id {% endif %}
