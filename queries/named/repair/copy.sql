-- Stores some rows again under another pair, or under nobody, unless that pair has been erased since.
INSERT INTO raw_spans
SELECT * EXCEPT (new_user, new_character, tombstone, erased_at) REPLACE (
    new_user AS user_id, new_character AS character_id, if(new_user = '', 'nobody', id_source) AS id_source
)
FROM
(
    SELECT
        *,
        {users:Array(String)}[indexOf({identities:Array(String)}, {% include "removal/identity.sql" %})] AS new_user,
        {characters:Array(String)}[indexOf({identities:Array(String)}, {% include "removal/identity.sql" %})] AS new_character
    FROM raw_spans FINAL
    WHERE time BETWEEN fromUnixTimestamp64Micro({first_us:Int64}) AND fromUnixTimestamp64Micro({last_us:Int64})
        AND {% include "removal/identity.sql" %} IN {identities:Array(String)}
) AS moved
LEFT JOIN
(
    SELECT entity_id AS tombstone, max(time) AS erased_at FROM events WHERE entity_type = 'erasure' GROUP BY entity_id
) AS erasures ON tombstone = hex(SHA256(concat(hex(new_user), ':', hex(new_character))))
WHERE time > erased_at
