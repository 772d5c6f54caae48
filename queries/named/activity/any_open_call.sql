-- A row if a call of one of some actions may have an unknown outcome. This costs far less than finding those that have.
SELECT 1 AS found FROM raw_spans
PREWHERE kind = 'tool' AND step IN {actions:Array(String)}
WHERE {% include "conditions/pair.sql" %}
GROUP BY user_id, character_id, if(call_id = '', toString(span_id), call_id)
HAVING argMax({% include "conditions/call_status.sql" %} = 'unknown', (time, span_id))
    OR uniqExactIf(span_id, {% include "conditions/timed_out.sql" %}) > max(source = 'settled')
LIMIT 1
UNION ALL
SELECT 1 FROM events
WHERE entity_type = 'intent' {% if not all_users %} AND user_id = {user_id:String} {% endif %}
GROUP BY entity_id
HAVING max(revision) = 0
LIMIT 1
