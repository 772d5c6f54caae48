-- Where bytes stay on disk that a deletion should reach.
SELECT table, concat('a deletion keeps failing: ', left(any(latest_fail_reason), 200)) AS trouble
FROM system.mutations
WHERE database = currentDatabase() AND NOT is_done AND latest_fail_reason != ''
GROUP BY table
UNION ALL
SELECT table, concat('detached parts: ', toString(count())) AS trouble
FROM system.detached_parts
WHERE database = currentDatabase() AND bytes_on_disk > 0
GROUP BY table
