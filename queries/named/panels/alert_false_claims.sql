-- The audit's false claims in a period, over all pairs, by what became of the reply.
{% set all_users = true %}
SELECT detail AS verdict, toFloat64(count()) AS false_claims
FROM ({% include "audit/false_claims.sql" %})
GROUP BY verdict
ORDER BY verdict
