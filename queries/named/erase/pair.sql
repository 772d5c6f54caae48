-- Rewrites the parts that hold a pair. A mutation's text stays on disk, so it names the pair by its hash.
ALTER TABLE {table:Identifier} {{ on_cluster }}
DELETE WHERE hex(SHA256(concat(hex(user_id), ':', hex(character_id)))) = {pair_hash:String}
    AND {column:Identifier} <= {until:DateTime64(6, 'UTC')}
