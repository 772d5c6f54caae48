-- Needs neither a database nor a schema.
SELECT version()
