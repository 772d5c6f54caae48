-- One row for each turn, with its unit, the unit's marks, and the turn's features other than choices.
-- A unit is a conversation, or a pair's day where there is none or it lasts longer than a day.
-- A feature is a kind and a key, parted by a tab, with a value after another tab or with a number beside it.
SELECT
    cityHash64(user_id, character_id, turn_id) AS turn, unit, maxForEach(own_marks) OVER (PARTITION BY unit) AS marks,
    arrayConcat(
        -- A few slow or long turns would drown the rest, so those two are compared by their logarithms.
        [('unit', toFloat64(is_day)), ('measure\tduration', log(milliseconds)), ('measure\ttokens', log(tokens))],
        arrayMap(name -> (name, nan), arrayPushBack(happenings, if(has_decisions, 'event\tfallback', ''))),
        arrayMap(score -> (concat('score\t', score.1, if(score.3 IS NULL, concat('\t', score.2), '')), ifNull(score.3, nan)), scores)
    ) AS features
FROM
(
    SELECT
        user_id, character_id, turn_id, happenings, has_decisions, milliseconds, tokens, scores, marks AS own_marks,
        conversation = '' OR dateDiff('second', min(began) OVER whole, max(began) OVER whole) > 86400 AS is_day,
        cityHash64(user_id, character_id, if(is_day, toString(toDate(began, {zone:String})), conversation), is_day) AS unit
    FROM ({% include "turns/marked.sql" %})
    WINDOW whole AS (PARTITION BY cityHash64(user_id, character_id, conversation))
)
