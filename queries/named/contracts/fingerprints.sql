-- Each fingerprint that one version of a contract has had. The first is the one that the version stands for.
SELECT *
FROM latest_events
WHERE entity_type = 'contract' AND startsWith(entity_id, {prefix:String})
ORDER BY JSONExtractString(payload, 'first_used'), entity_id
