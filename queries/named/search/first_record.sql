-- When a pair's log begins. With `before`, any earlier record will do, which spares reading a part of each month.
SELECT time FROM raw_spans
WHERE ${conditions/pair} AND kind IN ('decision', 'log', 'tool', 'model')
    AND time < {before:DateTime64(6, 'UTC')}  -- if before
ORDER BY time  -- unless before
LIMIT 1
