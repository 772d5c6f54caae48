-- The parts that a mutation or a merge has replaced, and that are still on disk. Reading _state shows those
-- that are just being deleted, too.
SELECT concat(table, '/', name) AS part
FROM system.parts
WHERE database = currentDatabase() AND _state != 'Active' AND table IN {tables:Array(String)}
