-- The latest score of each name, for each turn and each conversation, as in the view scores.
{% set given %}
SELECT user_id, character_id, turn_id, conversation_id, step, time, span_id, choice, json_keys
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND kind = 'score' AND time >= {since:DateTime64(6, 'UTC')}
{% endset %}
SELECT
    user_id, character_id, {% if ids_are_plain %} score.turn_id {% else %} if(only_turn != '', only_turn, score.turn_id) {% endif %} AS turn_id,
    if(score.turn_id = '', conversation_id, '') AS conversation, toString(step) AS name,
    max(time) AS scored,
    argMax(choice['value'], (time, span_id)) AS value,
    multiIf(argMax(empty(json_keys), (time, span_id)), NULL, value = 'true', 1, value = 'false', 0, toFloat64OrNull(value)) AS number
FROM ({{ given }}) AS score
{% if not ids_are_plain %}
LEFT JOIN
(
    -- A score under the id of a trace is for the pair's turn in that trace, if it has just one.
    SELECT user_id AS of_user, character_id AS of_character, left(turn_id, 32) AS trace, any(turn_id) AS only_turn
    FROM turn_facts
    WHERE {% include "conditions/pair.sql" %} AND hour >= subtractDays({since:DateTime64(6, 'UTC')}, 1)
        AND trace IN (SELECT turn_id FROM ({{ given }})) AND match(turn_id, '^[0-9a-f]{32}(-[0-9a-f]{16})?$')
    GROUP BY of_user, of_character, trace
    HAVING uniqExact(turn_id) = 1 AND only_turn != trace
) AS traces ON (of_user, of_character, trace) = (user_id, character_id, score.turn_id)
{% endif %}
GROUP BY user_id, character_id, turn_id, conversation, name
