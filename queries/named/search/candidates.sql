-- The rows of a period that bear on a search. `marks` has a number for each of its conditions: 0 for a row that it is
-- not about, 1 for one that it is about, and 2 for one that meets it.
SELECT
{% if all_users %}
    user_id, character_id,
{% endif %}
    turn_id, toUnixTimestamp64Micro(time) AS time_us, span_id, kind, side, node, reason != '' AS has_reason,
{% if with_calls %}
    step, {% include "conditions/call_status.sql" %} AS call_status, outcome, if(status = 'not_run', reason, '') AS cause,
{% endif %}
{% if with_agent %}
    agent,
{% endif %}
{% if keys %}
    mapFilter((key, _) -> key IN {keys:Array(String)}, choice) AS chosen, unchosen, json_keys AS not_text,
{% endif %}
{% if all_choices %}
    choice AS chosen, unchosen, json_keys AS not_text,
{% endif %}
{% if duration %}
    duration_ns / 1e6 AS amount,
{% endif %}
{% if tokens %}
    if(input_tokens IS NULL AND output_tokens IS NULL, NULL, ifNull(input_tokens, 0) + ifNull(output_tokens, 0)) AS amount,
{% endif %}
{% if confidence %}
    confidence AS amount,
{% endif %}
    {{ marks }} AS marks
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
{% if turn_ids %}
    AND turn_id IN {turn_ids:Array(String)}
{% endif %}
{% if conversation_id %}
    AND conversation_id = {conversation_id:String}
{% endif %}
{% if parts_of_turns %}
    AND cityHash64(turn_id) % {parts:UInt32} = {part:UInt32}
{% endif %}
{% if parts_of_conversations %}
    AND cityHash64(conversation_id) % {parts:UInt32} = {part:UInt32}
{% endif %}
    AND {{ wanted }}
{% if limit %}
LIMIT {limit:UInt64}
{% endif %}
