-- Rewrites the parts that hold expired rows, so that their bytes leave the disk.
ALTER TABLE raw_spans {{ on_cluster }} DELETE WHERE art != 'turn_roh' AND time < {cutoff:DateTime64(6, 'UTC')}
