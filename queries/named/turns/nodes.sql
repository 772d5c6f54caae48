-- What the digest in the facts of some turns stands for: each node's status, and the path conditions that are met.
SELECT turn_id, facts.1 AS digest, ranks, conditions_met FROM ({% include "turns/merged.sql" %})
