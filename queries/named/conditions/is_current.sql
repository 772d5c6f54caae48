-- A row of a call that no later row of that call has replaced.
span_id NOT IN ({% include "conditions/superseded.sql" %})
