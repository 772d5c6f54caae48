-- By art: the records that are kept and those that are due after some days. 0 days stands for the store's setting.
CREATE OR REPLACE VIEW retention_after ${on_cluster} AS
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
