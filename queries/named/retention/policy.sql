-- The store's retention setting, and when it was last applied.
SELECT * FROM retention_policy
