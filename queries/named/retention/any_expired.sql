-- Whether a deletion would find anything.
SELECT 1 AS found FROM raw_spans WHERE art != 'turn_roh' AND time < {cutoff:DateTime64(6, 'UTC')} LIMIT 1
