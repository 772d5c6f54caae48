-- For each tool and each model: its calls by what came of them, how long they took, and their tokens.
WITH {% include "conditions/call_status.sql" %} AS ending
SELECT
    toString(kind) AS called, toString(step) AS name,
    count() AS calls,
    countIf(ending = 'ok') AS ok, countIf(ending = 'failed') AS failed, countIf(ending = 'not_run') AS not_run,
    countIf(ending = 'waiting') AS waiting, countIf(ending = 'unknown') AS unknown,
    failed / nullIf(ok + failed, 0) AS failure_rate,
    quantilesIf(0.5, 0.95)(duration_ns / 1e6, ending IN ('ok', 'failed')) AS quantiles,
    if(isFinite(quantiles[1]), quantiles[1], NULL) AS median_ms, if(isFinite(quantiles[2]), quantiles[2], NULL) AS p95_ms,
    sum(input_tokens) AS tokens_in, sum(cached_tokens) AS tokens_cached, sum(output_tokens) AS tokens_out,
    -- The calls that may have a price, by provider and by the prompt's length, as prices rise at multiples of 4,000 tokens.
    sumMapIf(
        [(toString(provider), intDiv(ifNull(input_tokens, 0) + 3999, 4000))],
        [ifNull(input_tokens, 0)], [ifNull(output_tokens, 0)], [ifNull(cached_tokens, 0)], [ifNull(cache_write_tokens, 0)], [1],
        provider != '' AND ifNull(input_tokens >= ifNull(cached_tokens, 0) + ifNull(cache_write_tokens, 0), false) AND output_tokens IS NOT NULL
    ) AS usage
FROM raw_spans FINAL
PREWHERE kind IN ('tool', 'model')
WHERE {% include "conditions/pair.sql" %} AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    AND {% include "conditions/is_current.sql" %}
    {% include "conditions/in_filter.sql" %}
GROUP BY called, name
ORDER BY called DESC, failed DESC, calls DESC, name
LIMIT {limit:UInt32} BY called
