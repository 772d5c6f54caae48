-- Each run of one plan, finished or not.
SELECT entity_id, revision, JSONExtractString(payload, 'status') AS status, payload
FROM latest_events
WHERE entity_type = 'experiment' AND JSONExtractString(payload, 'plan') = {plan:String}
