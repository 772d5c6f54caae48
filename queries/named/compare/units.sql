-- One row for each unit: a conversation, or a pair's day where there is none or it lasts longer than a day.
SELECT
    user_id, character_id,
    maxForEach(marks) AS unit_marks,
    max(is_a_day) AS is_day,
    maxMap(features, arrayWithConstant(length(features), turn_id)) AS examples,
    avgMap(mapFromArrays(measures.1, measures.2)) AS means,
    max(turn_id) AS any_turn
FROM
(
    WITH
        arrayConcat(
            arrayMap(pick -> (concat('choice\t', pick.1), pick.2, toFloat64OrNull(pick.2)), arrayDistinct(picks)),
            arrayMap(score -> (concat('score\t', score.1), score.2, score.3), scores)
        ) AS valued,
        arrayFilter(used -> used.1 = arrayMax(usage.1), usage).3 AS tokens,
        dateDiff('microsecond', began, ended) / 1000 AS milliseconds
    SELECT
        user_id, character_id, turn_id, conversation, began, marks,
        conversation = '' OR dateDiff('second', min(began) OVER whole, max(began) OVER whole) > 86400 AS is_a_day,
        arrayConcat(
            happenings,
            if(has_decisions, ['event\tfallback'], []),
            arrayFlatten(arrayMap(item -> if(isFinite(ifNull(item.3, nan)), [item.1], [item.1, concat(item.1, '\t', item.2)]), valued))
        ) AS features,
        arrayFilter(measure -> isFinite(measure.2), arrayConcat(
            arrayMap(item -> (item.1, ifNull(item.3, nan)), valued),
            -- A few slow or long turns would drown the rest, so these two are compared by their logarithms.
            [('measure\tduration', log(milliseconds)), ('measure\ttokens', log(arraySum(tokens)))]
        )) AS measures
    FROM (${turns/marked}) AS marked
    LEFT JOIN (${compare/choices}) AS chosen ON (of_user, of_character, of_turn) = (user_id, character_id, turn_id)
    WINDOW whole AS (PARTITION BY user_id, character_id, conversation)
)
GROUP BY user_id, character_id, if(is_a_day, '', conversation), if(is_a_day, toDate(began, {zone:String}), toDate(0))
