-- One row for each decision and each log entry.
CREATE OR REPLACE VIEW records ${on_cluster} AS
SELECT * EXCEPT (closes_turn, lost, entry_key, call_id, status)
FROM spans
WHERE kind IN ('decision', 'log')
