-- For each feature and each side: how many units have it, the sums of its measure, and some example turns.
-- Side 1 is A, 2 is B, and 3 is both. The feature `unit` counts all units, and its measure those that are days.
SELECT
    entry.1 AS feature, entry.2 AS is_measure,
    groupArray((side, units, total, squares, examples)) AS sides
FROM
(
    SELECT
        side, (item.1, item.2) AS entry, count() AS units, sum(item.3) AS total, sum(item.3 * item.3) AS squares,
        groupArray(3)((user_id, character_id, item.4)) AS examples
    FROM
    (
        SELECT user_id, character_id, is_day, examples AS shown, means, any_turn, unit_marks AS marks, ${side_a} + 2 * ${side_b} AS side
        FROM (${compare/units})
    )
    ARRAY JOIN arrayConcat(
        [('unit', true, toFloat64(is_day), any_turn)],
        arrayMap((name, turn) -> (name, false, 1.0, turn), shown.1, shown.2),
        arrayMap((name, mean) -> (name, true, mean, any_turn), mapKeys(means), mapValues(means))
    ) AS item
    WHERE side IN (1, 2) OR (side = 3 AND item.1 = 'unit')
    GROUP BY side, entry
)
GROUP BY entry
ORDER BY sum(units) DESC, feature
LIMIT {limit:UInt32}
