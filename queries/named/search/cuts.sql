-- How many of a pair's spans in a period were cut to size.
SELECT uniqExact(trace_id, span_id) AS records
FROM raw_spans
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND cut > 0
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
