-- The result of a search: one row for each verdict, and apart from those the turns that began before the period.
SELECT
    verdict, began_earlier,
    {% if by_conversation %} conversation = '' AS lacks_conversation, {% else %} false AS lacks_conversation, {% endif %}
    count() AS units,
    countIf(is_due) AS due,
    {% if is_in_doubt %} countIf({{ is_in_doubt }}) AS unknown_calls, countIf({{ is_only_asked }}) AS only_asked, {% endif %}
    min(began) AS since, max(ended) AS until, sum(cut_rows) AS cut, countIf(is_reported) AS reported,
    sum(length(shown)) AS total_rows, groupArraySortedArray({rows:UInt32})(shown) AS newest, maxArray(shown) AS oldest,
    {% if has_a_value %} countIf(has_another_value) AS mixed, {% endif %}
    {% if picks %} sumMap(picks, arrayWithConstant(length(picks), 1)) AS counts, {% endif %}
    {% if is_about_a_call %} sumMap(calls, arrayWithConstant(length(calls), 1)) AS call_counts, {% endif %}
    {% if with_amounts %}
    -- For each group, and for all under '': the sum of the amounts, their number, and how many rows lack one.
    sumMap(
        amounts.1, arrayMap(amount -> ifNotFinite(amount, 0.), amounts.2),
        arrayMap(amount -> toUInt64(isFinite(amount)), amounts.2), arrayMap(amount -> toUInt64(isNaN(amount)), amounts.2)
    ) AS sums,
    maxArray(arrayFilter(amount -> isFinite(amount), amounts.2)) AS largest,
    {% endif %}
    argMax((user_id, character_id, turn_id, conversation), began) AS newest_unit
FROM
(
    SELECT
        *,
        {% if with_amounts %} {% include "search/amounts.sql" %} AS amounts, {% endif %}
        {{ verdict }} AS verdict
    FROM ({% include "query/units.sql" %})
)
GROUP BY verdict, began_earlier, lacks_conversation
