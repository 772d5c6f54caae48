-- Which of some span ids the store has in a period, each with its trace id.
SELECT DISTINCT lower(concat(leftPad(hex(span_id), 16, '0'), hex(trace_id))) AS identity
FROM raw_spans
WHERE time BETWEEN fromUnixTimestamp64Micro({from_us:Int64}, 'UTC') AND fromUnixTimestamp64Micro({to_us:Int64}, 'UTC')
    AND span_id IN (SELECT reinterpretAsUInt64(reverse(unhex(arrayJoin(splitByChar(' ', {span_ids:String}))))))
