-- The calls of tools in some turns, all else that failed in them, and the guard's checks, in order.
SELECT
    user_id, character_id, turn_id, time, span_id, kind, step, node, agent, about, evidence, error_type, duration_ns,
    {% include "conditions/error.sql" %} AS error, reason, choice, json_keys,
    {% include "conditions/timed_out.sql" %} AS timed_out,
    {% include "conditions/call_status.sql" %} AS call_status
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND turn_id IN {turn_ids:Array(String)}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND (kind = 'tool' OR if(kind = 'search', step IN ('reply_check', 'false_claim'), outcome = 'failed'))
    AND {% include "conditions/is_current.sql" %}
ORDER BY time, span_id
LIMIT 1 BY user_id, character_id, time, span_id
