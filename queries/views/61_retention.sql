-- By art: what is kept and what is due under the store's setting.
CREATE OR REPLACE VIEW retention ${on_cluster} AS
SELECT * FROM ${database}retention_after(days = 0)
