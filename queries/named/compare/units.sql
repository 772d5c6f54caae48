-- One row for each turn, with its unit, the unit's side, and the turn's features other than choices. Side 1 is A, 2 is
-- B, and 3 is both. A unit is a conversation, or a pair's day where there is none or it lasts longer than a day. A turn
-- with neither a user nor a conversation is a unit by itself.
-- A feature is a kind and a key, parted by a tab, with a value after another tab or with a number beside it.
SELECT turn, unit, features, ({{ verdict_a }} = 2 AND in_period_a) + 2 * ({{ verdict_b }} = 2 AND in_period_b) AS side
FROM
(
    SELECT
        cityHash64(user_id, character_id, turn_id) AS turn, unit,
        maxForEach(own_levels) OVER whole_unit AS levels,
        {% if with_order %}
        minForEach(own_first_times) OVER whole_unit AS first_times, maxForEach(own_last_times) OVER whole_unit AS last_times,
        {% endif %}
        max(began >= {since_a:DateTime64(6, 'UTC')} AND began < {until_a:DateTime64(6, 'UTC')}) OVER whole_unit AS in_period_a,
        max(began >= {since_b:DateTime64(6, 'UTC')} AND began < {until_b:DateTime64(6, 'UTC')}) OVER whole_unit AS in_period_b,
        arrayConcat(
            -- A few slow or long turns would drown the rest, so those two are compared by their logarithms.
            [('unit', toFloat64(is_day)), ('measure\tduration', log(milliseconds)), ('measure\ttokens', log(tokens))],
            arrayMap(name -> (name, nan), arrayPushBack(happenings, if(has_decisions, 'event\tfallback', '')))
            {% if has_scores %}
            , arrayMap(score -> (concat('score\t', score.1, if(score.3 IS NULL, concat('\t', score.2), '')), ifNull(score.3, nan)), scores)
            {% endif %}
        ) AS features
    FROM
    (
        SELECT
            user_id, character_id, turn_id, began, happenings, has_decisions, milliseconds, tokens,
            arrayMap(level -> {{ in_a_conversation }}[level + 1], levels) AS own_levels,
            {% if with_order %} first_times AS own_first_times, last_times AS own_last_times, {% endif %}
            {% if has_scores %} arrayConcat(own.scores, shared.scores) AS scores, {% endif %}
            conversation = '' OR dateDiff('second', min(began) OVER whole, max(began) OVER whole) > 86400 AS is_day,
            cityHash64(
                user_id, character_id, is_day,
                multiIf(NOT is_day, conversation, user_id = '', turn_id, toString(toDate(began, {zone:String})))
            ) AS unit
        FROM ({% include "query/units.sql" %}) AS turns
        {% if has_scores %}
        LEFT JOIN ({% include "turns/scores.sql" %}) AS own
            ON (own.of_user, own.of_character, own.of_turn, own.of_conversation) = (user_id, character_id, turn_id, '')
        LEFT JOIN ({% include "turns/scores.sql" %}) AS shared
            ON (shared.of_user, shared.of_character, shared.of_turn, shared.of_conversation) = (user_id, character_id, '', conversation)
        {% endif %}
        WHERE turn_id != '' AND NOT began_earlier
        WINDOW whole AS (PARTITION BY cityHash64(user_id, character_id, conversation))
    )
    WINDOW whole_unit AS (PARTITION BY unit)
)
