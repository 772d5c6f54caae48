-- What some turns did: their decisions and tool calls, each failure, and the log entries that hold a choice.
SELECT DISTINCT turn_id, kind, outcome, toUnixTimestamp64Micro(time) AS time_us, span_id
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND turn_id IN {turn_ids:Array(String)} AND source != 'idle_hook'
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND (kind IN ('decision', 'tool') OR (kind = 'log' AND notEmpty(choice)) OR (kind != 'search' AND outcome = 'failed'))
