-- How many of a pair's spans in a period were cut to size.
SELECT uniqExact(trace_id, span_id) AS records
FROM raw_spans
WHERE {% include "conditions/pair.sql" %} AND cut > 0 AND kind IN ('decision', 'log', 'tool', 'model')
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
