-- The leases on one case, step or contract that have not ended, and how often each was renewed.
SELECT entity_id, max(revision) AS renewals
FROM events
WHERE entity_type = 'lease' AND startsWith(entity_id, {prefix:String})
GROUP BY entity_id
HAVING renewals < {ended:UInt32}
