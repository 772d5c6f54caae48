-- What a search keeps of each turn or conversation. The rows that count for a condition are those of its highest level.
-- A row that came twice is kept once. Its time is negated, so that the newest sorts first.
{{ shown }} AS shown,
max(addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000))) AS ended,
max({% include "query/is_turn.sql" %} {% if running_turn and not asks_this_turn %} AND row.turn_id != {running_turn:String} {% endif %}) AS is_due,
{% if picks %} groupUniqArrayArrayArgMax({{ picks }}, row_level_0) AS picks, {% endif %}
{% if has_a_value %} max(row_level_0 % 8 = 3) AS has_another_value, {% endif %}
{% if is_about_a_call %}
groupUniqArrayIf(
    (span_id, concat(
        kind, '\t', {% include "conditions/call_status.sql" %}, '\t',
        multiIf(status = 'not_run', reason, {% include "conditions/timed_out.sql" %}, 'timeout', ''), '\t', evidence, '\t', step
    )),
    {{ is_about_a_call }}
).2 AS calls,
{% endif %}
{% if measured %}
groupUniqArrayArgMaxIf((toFloat64(time), span_id, {{ amount }}, {{ row_groups }}), {{ measured }}, {{ measured }} % 8 = 5) AS measured_rows,
{% endif %}
{% if key_values %} groupUniqArrayArrayArgMax({{ key_values }}, {{ key_level }}) AS key_values, {% endif %}
max(evidence = 'reported') AS is_reported,
uniqExactIf(span_id, cut > 0) AS cut_rows
