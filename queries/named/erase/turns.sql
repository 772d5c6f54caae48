-- Rewrites the parts that hold some turns of a pair, all named by their hashes.
ALTER TABLE {table:Identifier} {{ on_cluster }}
DELETE WHERE hex(SHA256(concat(hex(user_id), ':', hex(character_id)))) = {pair_hash:String}
    AND hex(SHA256(turn_id)) IN {turn_hashes:Array(String)}
