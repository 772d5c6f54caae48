-- A row of turn_facts that has more than log entries. A background job may use one id for days.
(empty(status_ranks) OR arrayExists(rank -> rank >= 3, status_ranks.values))
