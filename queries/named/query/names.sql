-- The names in a whole log. Of each key and each label, the first 500 values are enough to tell that it has many.
SELECT
    groupUniqArrayIf(step, kind = 'tool') AS tools,
    groupUniqArrayIf(step, kind = 'model') AS models,
    groupUniqArrayIf(step, kind = 'score') AS scores,
    groupUniqArray(agent) AS agents,
    groupUniqArrayIf(node, kind IN ('decision', 'log') AND source != 'idle_hook') AS nodes,
    {% if with_choices %}
    groupUniqArrayMapIf(500)(choice, kind IN ('decision', 'log')) AS chosen,
    groupUniqArrayArray(json_keys) AS not_text,
    groupUniqArrayArray(unchosen.keys) AS left_unchosen,
    groupUniqArrayArrayMap(500)(offered) AS on_offer,
    {% endif %}
    {% if with_labels %} groupUniqArrayMap(500)(row.labels) AS labels, {% endif %}
    max(kind = 'model' OR (kind = 'tool' AND step != 'pipeline_search')) AS records_calls
FROM raw_spans AS row
WHERE {% include "conditions/pair.sql" %} AND kind != 'search'
