-- The rows that an answer shows: those of some times and span ids, or all that one turn or conversation did.
-- Of an entry's content, only the part around a word comes.
{% if words %}
WITH
    if(multiSearchAnyCaseInsensitiveUTF8(row.reason, {words:Array(String)}), row.reason, if(round = 0 AND kind IN ('decision', 'log'), content, '')) AS searched,
    multiSearchFirstPositionCaseInsensitiveUTF8(searched, {words:Array(String)}) AS place
{% endif %}
SELECT
    turn_id, time, node, side, outcome, choice, json_keys, leftUTF8(row.reason, {chars:UInt32} + 1) AS reason,
    {% if words %}
    if(place = 0, '', substringUTF8(searched, greatest(1, place - 60), 140)) AS excerpt,
    {% else %} '' AS excerpt, {% endif %}
    {% if names_users %} user_id, character_id, {% endif %}
    kind, step, agent, about, evidence, {% include "conditions/call_status.sql" %} AS call_status, span_id
    {% if not times %}, uniqExact(span_id) OVER () AS all_rows {% endif %}
FROM
(
    SELECT * FROM raw_spans
    WHERE {% include "conditions/pair.sql" %}
    {% if times %}
        AND time IN {times:Array(DateTime64(6, 'UTC'))} AND span_id IN {span_ids:Array(UInt64)}
    {% else %}
        AND {% if conversation %} conversation_id = {conversation:String} {% else %} turn_id = {turn_id:String} {% endif %}
        AND time >= {since:DateTime64(6, 'UTC')} AND source != 'idle_hook' AND kind != 'search'
        AND (kind IN ('decision', 'tool') OR (kind = 'log' AND notEmpty(choice)) OR outcome = 'failed')
        AND span_id NOT IN ({% include "conditions/superseded.sql" %})
    -- Log entries stand in only where there are no decisions, and a run's failure only repeats that of its node.
    QUALIFY multiIf(
        kind = 'log', outcome = 'failed' OR NOT max(kind = 'decision') OVER (),
        kind IN ('run', 'turn'), NOT max(outcome = 'failed' AND kind NOT IN ('run', 'turn')) OVER (),
        true
    )
    {% endif %}
) AS row
ORDER BY time DESC, span_id DESC
LIMIT 1 BY time, span_id
LIMIT {limit:UInt32}
