-- The pairs that were erased at or after a time. The intake keeps a pair's rows out up to its last erasure.
SELECT entity_id AS pair_hash, max(toUnixTimestamp64Nano(time)) AS erased_ns
FROM events
WHERE entity_type = 'erasure'
GROUP BY entity_id
HAVING erased_ns >= {since_ns:Int64}
