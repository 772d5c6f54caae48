-- The failures and fallbacks of a period, each once. A run or a turn that failed counts only where nothing in it did,
-- or where it was cancelled, which is a cause of its own. A node that only passed an error on does not count.
SELECT
    user_id, character_id, turn_id, time, span_id, kind, node, outcome, reason, error_type,
{% if not names_only %}
    content,
{% endif %}
{% if names_only %}
    max(kind IN ('run', 'turn')) OVER same_turn AS has_crashed,
{% endif %}
    {% include "conditions/failed_name.sql" %} AS name
FROM raw_spans
{% if not failed_only %}
PREWHERE outcome IN ('failed', 'fallback')
{% else %}
PREWHERE outcome = 'failed'
{% endif %}
WHERE {% include "conditions/pair.sql" %} {% include "conditions/no_second_turn.sql" %} AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND kind != 'search' AND {% include "conditions/is_current.sql" %}
    -- A list of turns names every node that failed in any case.
    {% if not names_only %} AND NOT {% include "conditions/passed_on.sql" %} {% endif %}
{% if turn_ids %}
    AND turn_id IN {turn_ids:Array(String)}
{% endif %}
    {% include "conditions/in_filter.sql" %}
WINDOW same_turn AS (PARTITION BY user_id, character_id, turn_id, outcome, name = '' AND error_type = 'cancelled')
QUALIFY indexOf(['run', 'turn'], kind) = min(indexOf(['run', 'turn'], kind)) OVER same_turn
LIMIT 1 BY user_id, character_id, time, span_id
