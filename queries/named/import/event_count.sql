-- How many different events the store holds.
SELECT count() AS events FROM events FINAL
