-- For each tool and model: its calls, failures, duration and tokens.
SELECT SpanName, count() AS calls, countIf(StatusCode = 'Error') AS failed, quantiles(0.5, 0.95)(Duration) AS took,
    sum(toUInt32OrZero(SpanAttributes['gen_ai.usage.input_tokens'])) AS tokens_in,
    sum(toUInt32OrZero(SpanAttributes['gen_ai.usage.output_tokens'])) AS tokens_out
FROM collector
WHERE Timestamp >= {since:DateTime64(6, 'UTC')} AND Timestamp < {until:DateTime64(6, 'UTC')}
    AND SpanAttributes['novaberg.kind'] IN ('tool', 'model')
GROUP BY SpanName
