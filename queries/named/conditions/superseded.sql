-- The rows that left a tool call open and have given way to a later row of that call, as in the view tool_calls.
SELECT arrayJoin(arrayFilter(
    row -> row.3, arrayPopBack(arraySort(groupUniqArray((time, span_id, status = 'unknown' OR outcome = 'interrupted'))))
)).2 AS superseded
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND kind = 'tool' AND (call_id != '' OR status = '') AND time >= {since:DateTime64(6, 'UTC')}
GROUP BY user_id, character_id, if(call_id != '', call_id, concat(turn_id, step))
