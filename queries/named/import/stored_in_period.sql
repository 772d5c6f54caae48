-- The span id and trace id of each span of a period, up to a limit, as one text.
SELECT arrayStringConcat(groupArray(identity), ' ') AS identities
FROM
(
    SELECT lower(concat(leftPad(hex(span_id), 16, '0'), hex(trace_id))) AS identity
    FROM raw_spans
    WHERE time BETWEEN fromUnixTimestamp64Micro({from_us:Int64}, 'UTC') AND fromUnixTimestamp64Micro({to_us:Int64}, 'UTC')
    LIMIT {limit:UInt32}
)
