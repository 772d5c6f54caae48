-- The tables and views that the store has.
SELECT name FROM system.tables WHERE database = currentDatabase()
