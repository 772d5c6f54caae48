-- A number that changes with any rule, for each bucket of users. Bucket -1 holds the rules that pairs share.
SELECT if(user_id = '', -1, CRC32(user_id) % {buckets:UInt16}) AS bucket, sumDistinct(cityHash64(event_id)) AS stamp
FROM events
WHERE entity_type = 'intention'
GROUP BY bucket
