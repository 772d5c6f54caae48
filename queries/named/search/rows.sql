-- The rows of some times and span ids. Of an entry's content, only the part around a word comes.
SELECT
    turn_id, time, node, side, outcome, choice, json_keys, leftUTF8(raw_spans.reason, {chars:UInt32} + 1) AS reason,
{% if around %}
    extract(if(match(raw_spans.reason, {around:String}), raw_spans.reason, if(round = 0 AND kind != 'tool', content, '')), {around:String}) AS excerpt,
{% else %}
    '' AS excerpt,
{% endif %}
{% if all_users %}
    user_id, character_id,
{% endif %}
    span_id, kind, step, agent, {% include "conditions/call_status.sql" %} AS call_status
FROM raw_spans
WHERE {% include "conditions/pair.sql" %}
    AND time IN {times:Array(DateTime64(6, 'UTC'))} AND span_id IN {span_ids:Array(UInt64)}
