-- The last migration that was applied, and the checksum of the views.
SELECT max(applied.version) AS version, argMaxIf(checksum, applied_at, applied.version = 0) AS views
FROM schema_migrations AS applied
