-- How many records of a period were lost. A loss without a pair may concern any, and one that began earlier may last
-- into the period; the index on `kind` finds it. A loss that came twice counts once.
SELECT arraySum(groupUniqArray((trace_id, span_id, lost)).3) AS records
FROM raw_spans
WHERE kind = 'loss'
{% if not all_users %}
    AND user_id IN ({user_id:String}, '') AND character_id IN ({character_id:String}, '')
{% endif %}
    AND time < {until:DateTime64(6, 'UTC')}
    AND addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)) >= {since:DateTime64(6, 'UTC')}
