-- The present state of each intention.
CREATE OR REPLACE VIEW intentions ${on_cluster} AS
SELECT * FROM intention_history
WHERE (entity_id, revision) IN (
    SELECT entity_id, max(revision) FROM events WHERE entity_type = 'intention' GROUP BY entity_id
)
