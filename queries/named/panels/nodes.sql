-- For each node: its failures, fallbacks, latency and tokens. The first row, without a node, sums them all up.
-- What no record measured is NULL; only a decision can tell of a fallback. A call's failure counts for its node, and
-- its time and tokens are part of the node's. A run that failed where none of its nodes did counts as `whole run`.
WITH kind IN ('decision', 'log') AS is_record, if(is_record, duration_ns, NULL) AS own_ns,
    {% if without_failures %} false {% else %}
    outcome = 'failed' AND span_id IN (SELECT span_id FROM ({% include "turns/failures.sql" %}))
    {% endif %} AS is_failure
SELECT
    if(grouping(record.node) = 1, NULL, if(record.node = '', 'whole run', toString(record.node))) AS node,
    countIf(is_failure) AS failures,
    if(countIf(kind = 'decision' OR outcome = 'fallback') = 0, NULL, countIf(outcome = 'fallback')) AS fallbacks,
    count(own_ns) AS timed,
    quantileExactLow(0.5)(own_ns) / 1e6 AS median_ms,
    quantileExactLow(0.95)(own_ns) / 1e6 AS p95_ms,
    sum(if(is_record, input_tokens, NULL)) AS tokens_in,
    sum(if(is_record, output_tokens, NULL)) AS tokens_out,
    coalesce(tokens_in + tokens_out, tokens_in, tokens_out) AS tokens
FROM raw_spans AS record FINAL
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND (is_record OR is_failure)
GROUP BY GROUPING SETS ((record.node), ())
ORDER BY node IS NOT NULL, p95_ms DESC, node
