-- The turns that some rows belong to. A mutation's text stays on disk, so each is named by a hash.
SELECT DISTINCT hex(sipHash128(toString(user_id), toString(character_id), turn_id)) AS turn
FROM raw_spans
WHERE time BETWEEN fromUnixTimestamp64Micro({first_us:Int64}) AND fromUnixTimestamp64Micro({last_us:Int64})
    AND {% include "removal/identity.sql" %} IN {identities:Array(String)}
