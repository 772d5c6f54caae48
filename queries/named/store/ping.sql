-- Answers if the store is up.
SELECT 1 AS up
