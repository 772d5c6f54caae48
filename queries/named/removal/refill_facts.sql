-- Stores the other rows of those turns and hours once more, which fills their facts again.
INSERT INTO raw_spans
SELECT * FROM raw_spans FINAL
WHERE time >= toDateTime64(intDiv({first_us:Int64}, 3600000000) * 3600, 6, 'UTC')
    AND time < toDateTime64(intDiv({last_us:Int64}, 3600000000) * 3600 + 3600, 6, 'UTC')
    AND hex(sipHash128(toString(user_id), toString(character_id), turn_id)) IN {turns:Array(String)}
    AND {% include "removal/identity.sql" %} NOT IN {identities:Array(String)}
SETTINGS insert_deduplicate = 0
