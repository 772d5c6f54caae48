-- The definition of the profile that was used last.
SELECT definition FROM profiles ORDER BY last_used DESC LIMIT 1
