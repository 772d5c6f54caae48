-- The values of every conversation turn.
CREATE OR REPLACE VIEW turn_values ${on_cluster} AS
SELECT * FROM ${database}turn_values_in(since = ${earliest}, until = ${latest}, newest = ${all})
