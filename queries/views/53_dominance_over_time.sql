-- The moving window over the whole log, for each pair's `newest` turns.
CREATE OR REPLACE VIEW dominance_over_time ${on_cluster} AS
SELECT * FROM ${database}dominance_between(window = {window:UInt32}, newest = {newest:UInt32}, since = ${earliest}, until = ${latest})
