-- For each pair and dimension: the distribution over the last 50 conversation turns.
CREATE OR REPLACE VIEW dominance ${on_cluster} AS
SELECT * EXCEPT (age) FROM ${database}dominance_over_time(window = 50, newest = 1)
