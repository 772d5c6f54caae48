-- Coverage of the whole log: avg(recorded) is the share of all nodes with a row, avgIf(recorded, expected) that
-- of the nodes on the path.
CREATE OR REPLACE VIEW coverage ${on_cluster} AS
SELECT * FROM ${database}coverage_in(since = ${earliest}, until = ${latest})
