-- Deletes some rows. Their times keep the mutation to the parts that hold them.
ALTER TABLE raw_spans {{ on_cluster }}
DELETE WHERE time BETWEEN fromUnixTimestamp64Micro({first_us:Int64}) AND fromUnixTimestamp64Micro({last_us:Int64})
    AND {% include "removal/identity.sql" %} IN {identities:Array(String)}
