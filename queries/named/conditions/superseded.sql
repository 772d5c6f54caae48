-- The rows of a tool call that have given way to a later row of that call, as in the view tool_calls. They left it
-- open, or a person has settled it. The settlement of a call without an id has that call's span id in its place.
SELECT arrayJoin(arrayConcat(
    arrayFilter(
        (row, next) -> row.3 OR next.4,
        arrayPopBack(arraySort(groupUniqArray(
            (time, span_id, status = 'unknown' OR outcome = 'interrupted' OR source = 'settled', source = 'settled')
        )) AS in_order),
        arrayPopFront(in_order)
    ).2,
    groupUniqArrayIf(reinterpretAsUInt64(reverse(unhex(call_id))), source = 'settled')
)) AS superseded
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND kind = 'tool' AND (call_id != '' OR status = '')
    {% if not whole_log %} AND time >= {since:DateTime64(6, 'UTC')} {% endif %}
GROUP BY user_id, character_id, if(call_id != '', call_id, concat(turn_id, step))
