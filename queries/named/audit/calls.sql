-- Each call of an action or a required tool, once, with today's rules, for the pairs that have a call in a period.
-- Their earlier calls come too, as those bear on the period's.
{% set whole_log = true %}
SELECT *
FROM
(
    SELECT
        time, duration_ns, span_id, toString(user_id) AS user, toString(character_id) AS character, id_source, turn_id,
        conversation_id, call_id, source, evidence, about, subject_keys, cut, toString(step) AS tool,
        {% include "conditions/call_status.sql" %} AS ending, {% include "conditions/timed_out.sql" %} AS timed_out,
        if(profile IN (SELECT entity_id FROM events WHERE entity_type = 'profile'), toString(profile), '') AS fingerprint
    FROM raw_spans FINAL
    PREWHERE kind = 'tool'
    WHERE {% include "conditions/pair.sql" %} AND {% include "conditions/is_current.sql" %}
        AND (user_id, character_id) IN (
            SELECT user_id, character_id FROM raw_spans
            WHERE {% include "conditions/pair.sql" %} AND kind = 'tool' AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
        )
) AS recorded_calls
INNER JOIN ({% include "audit/rules.sql" %}) AS rules USING (fingerprint, tool)
