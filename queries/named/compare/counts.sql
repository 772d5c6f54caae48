-- For each feature and each side: how many units have it, the sums of their means, and the hashes of some turns.
-- Side 1 is A, 2 is B, and 3 is both. A key without a value counts the units that recorded that key. The feature `unit`
-- counts all units, and its measure those that are days.
SELECT entry.1 AS feature, entry.2 AS is_measure, groupArray((side, units, total, squares, examples)) AS sides
FROM
(
    SELECT
        side, entry, uniqExactArray(its_units) AS units, sum(arraySum(means)) AS total,
        sum(arraySum(mean -> mean * mean, means)) AS squares, any(turns) AS examples
    FROM
    (
        SELECT
            side, concat(chosen, own) AS name, groupArray(unit) AS its_units,
            -- The turns of the units with the lowest, a middling and the highest hash.
            arrayDistinct([argMin(turn, unit), argMin(turn, toInt64(unit)), argMax(turn, unit)]) AS turns,
            mapValues(avgMapIf(map(unit, chosen_number + own_number), isFinite(chosen_number + own_number))) AS means
        FROM ({% include "compare/choices.sql" %}) AS choices
        -- A turn comes once to meet its choices, and once, meeting none, for each of its other features.
        RIGHT JOIN
        (
            SELECT
                side, unit, turn, toLowCardinality(item.1) AS own, item.2 AS own_number,
                if(item.1 = '', turn, 0) AS meets
            FROM ({% include "compare/units.sql" %})
            ARRAY JOIN arrayPushBack(arrayFilter(feature -> feature.1 != '' AND NOT isInfinite(feature.2), features), ('', 0.0)) AS item
            WHERE side IN (1, 2) OR (side = 3 AND item.1 = 'unit')
        ) AS turns ON chosen_in = meets
        GROUP BY side, chosen, own
    )
    ARRAY JOIN arrayDistinct([(name, notEmpty(means)), (extract(name, '^[^\t]*\t?[^\t]*'), 0)]) AS entry
    WHERE entry.1 != ''
    GROUP BY side, entry
)
GROUP BY entry
ORDER BY sum(units) DESC, feature
LIMIT {limit:UInt32}
