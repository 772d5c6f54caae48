-- All losses and cuts, by cause.
SELECT cause, sum(loss.records) AS records, min(time) AS first, max(until) AS last
FROM losses AS loss
GROUP BY cause
ORDER BY last DESC
