-- The effects that experiments measured, with their 95% intervals. An experiment has pairs of its own.
SELECT
    time, experiment_id, name, quantity, arm, against, effect, low, high, verdict, is_share, personas, data_set, frozen,
    intention, if(verdict = 'moved', if(effect > 0, 'moved up', 'moved down'), verdict) AS direction
FROM experiment_effects
WHERE time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
ORDER BY time DESC, experiment_id, against, arm
LIMIT {limit:UInt32}
