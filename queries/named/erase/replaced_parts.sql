-- The parts that a mutation or a merge has replaced, and that are still on a replica's disk. Reading _state shows those
-- that are just being deleted, too.
SELECT concat(hostName(), '/', table, '/', name) AS part
FROM {{ on_each_replica("system.parts") }}
WHERE database = {database:String} AND _state != 'Active' AND table IN {tables:Array(String)}
