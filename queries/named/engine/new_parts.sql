-- The parts that inserts have written since a moment, in seconds of Unix time: none that a merge or a mutation wrote.
SELECT table, name, path
FROM system.parts
WHERE database = currentDatabase() AND active AND modification_time >= {since:UInt32}
    AND min_block_number = max_block_number AND data_version = min_block_number AND level <= 1
