-- What was derived from expired rows goes with them.
ALTER TABLE turn_facts {{ on_cluster }} DELETE WHERE NOT of_turn_roh AND started < {cutoff:DateTime64(6, 'UTC')}
