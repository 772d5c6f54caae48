-- The definition of the profile that was used last. The generic one also serves as a stand-in, so it does not count.
SELECT definition FROM profiles WHERE name != {generic:String} ORDER BY last_used DESC LIMIT 1
