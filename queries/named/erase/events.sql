-- Rewrites the parts that hold the entities whose id starts with a prefix, named by its length and its hash.
ALTER TABLE events {{ on_cluster }}
DELETE WHERE entity_type IN {entity_types:Array(String)}
    AND hex(SHA256(substring(entity_id, 1, {prefix_bytes:UInt32}))) = {prefix_hash:String}
