-- A pair's newest failures and fallbacks, those of its calls and of whole runs too.
WITH nullIf(reason, '') AS why, if(kind = 'log', content, '') AS entry
SELECT time, turn_id, if(node = '' AND name = '', 'whole run', node) AS node, outcome, span_id,
    leftUTF8(if(kind IN ('tool', 'model'), concat(name, ': ', ifNull(why, concat('the ', kind, ' failed'))), coalesce(why, nullIf(entry, ''))), 300) AS cause
FROM ({% include "turns/failures.sql" %})
{% if only_fallbacks %} WHERE outcome = 'fallback' {% endif %}
ORDER BY time DESC, span_id
LIMIT {limit:UInt32}
