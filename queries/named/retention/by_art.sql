-- What is kept and what is due after some days, by art, as in the view retention_after. 0 days stands for the setting.
WITH assumeNotNull(if({days:UInt32} = 0, (SELECT days FROM retention_policy), {days:UInt32})) AS period
SELECT
    art,
    count() AS records,
    countIf(art != 'turn_roh' AND time < subtractDays(now64(6, 'UTC'), period)) AS due,
    records - due AS kept,
    min(time) AS oldest,
    if(art = 'turn_roh', NULL, period) AS retention_days
FROM raw_spans FINAL
WHERE kind IN ('decision', 'log')
GROUP BY art
ORDER BY art
