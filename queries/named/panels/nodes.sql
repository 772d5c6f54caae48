-- For each node: its failures, fallbacks, latency and tokens. The first row, without a node, sums them all up.
-- What no record measured is NULL. A tool's failure counts for its node, and its time is part of the node's.
WITH if(kind = 'tool', NULL, duration_ns) AS own_ns
SELECT
    if(grouping(record.node) = 1, NULL, toString(record.node)) AS node,
    countIf(outcome = 'failed') AS failures,
    countIf(outcome = 'fallback') AS fallbacks,
    count(own_ns) AS timed,
    quantileExactLow(0.5)(own_ns) / 1e6 AS median_ms,
    quantileExactLow(0.95)(own_ns) / 1e6 AS p95_ms,
    sum(input_tokens) AS tokens_in,
    sum(output_tokens) AS tokens_out,
    coalesce(tokens_in + tokens_out, tokens_in, tokens_out) AS tokens
FROM raw_spans AS record FINAL
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND (kind IN ('decision', 'log') OR (kind = 'tool' AND outcome = 'failed'))
GROUP BY GROUPING SETS ((record.node), ())
ORDER BY node IS NOT NULL, p95_ms DESC, node
