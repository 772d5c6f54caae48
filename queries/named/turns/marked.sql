-- One row for each turn of a period, with a mark for each of some conditions: 0 if the turn has no row that it is
-- about, 1 if it has one, and 2 if it meets it. With `with_features`, also all that `compare` looks at.
SELECT
    own_rows.*,
{% if with_scores %}
    arrayConcat(own.scores, shared.scores) AS scores,
{% endif %}
    arrayConcat(row_marks, {{ turn_marks }}) AS marks
FROM
(
    SELECT
        user_id, character_id, turn_id, max(conversation_id) AS conversation, min(time) AS began,
{% if with_features %}
        {% include "compare/features.sql" %},
{% endif %}
{% if with_order %}
        minForEach(arrayMap(mark -> if(mark = 2, toFloat64(time), inf), {{ row_marks }})) AS first_times,
        maxForEach(arrayMap(mark -> if(mark = 2, toFloat64(time), -inf), {{ row_marks }})) AS last_times,
{% endif %}
        maxForEach({{ row_marks }}) AS row_marks
    FROM raw_spans
    WHERE {% include "conditions/pair.sql" %} AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
        AND turn_id != '' AND kind NOT IN ('score', 'search', 'loss')
{% if only_matches %}
        AND has({{ row_marks }}, 2)
{% endif %}
    GROUP BY user_id, character_id, turn_id
) AS own_rows
{% if with_scores %}
LEFT JOIN ({% include "turns/scores.sql" %}) AS own
    ON (own.of_user, own.of_character, own.of_turn, own.of_conversation) = (user_id, character_id, turn_id, '')
LEFT JOIN ({% include "turns/scores.sql" %}) AS shared
    ON (shared.of_user, shared.of_character, shared.of_turn, shared.of_conversation) = (user_id, character_id, '', conversation)
{% endif %}
