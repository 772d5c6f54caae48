-- A pair's rows of the calls of some tools, newest first: all, or those of a conversation, a turn or some subjects.
SELECT
    toUnixTimestamp64Nano(time) AS time_ns, span_id, toString(step) AS tool, about, turn_id, call_id, source, evidence,
    {% include "conditions/call_status.sql" %} AS status, outcome = 'interrupted' AS is_open, error_type,
    substring(reason, 1, 160) AS error
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND kind = 'tool' AND step IN {tools:Array(String)}
    {% if conversation_id %} AND conversation_id = {conversation_id:String} {% endif %}
    {% if turn_id %} AND turn_id = {turn_id:String} {% endif %}
    {% if keys %} AND hasAny(subject_keys, {keys:Array(String)}) {% endif %}
ORDER BY time DESC, span_id DESC
LIMIT {limit:UInt32}
