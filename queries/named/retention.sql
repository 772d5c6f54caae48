-- What is kept and what is due, by art.
SELECT * FROM retention_after(days = {days:UInt32}) ORDER BY art
