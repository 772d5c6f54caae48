-- The audit of a period, for the command, the page and Grafana. The first row, without a kind, has only `counts`,
-- which cover everything. The others are the newest findings of each kind.
SELECT kind, time, user AS user_id, character AS character_id, turn_id, tool, about, detail, call, counts
FROM
(
    SELECT *, sumMapIf(map(if(kind IN ('stopped', 'checked'), concat(kind, '.', detail), kind), number), kind != '') OVER () AS counts
    FROM
    (
        SELECT *, '' AS call, toUInt64(1) AS number FROM ({% include "audit/judged_calls.sql" %})
        UNION ALL
        SELECT 'unknown_outcome', *, 1 FROM ({% include "audit/unknown_outcomes.sql" %})
        UNION ALL
        SELECT 'false_claim', *, '', 1 FROM ({% include "audit/false_claims.sql" %})
        UNION ALL
        SELECT 'checked', min(time), '', '', '', '', [], choice['verdict'] AS verdict, '', count()
        FROM raw_spans FINAL
        PREWHERE raw_spans.kind = 'search'
        WHERE {% include "conditions/pair.sql" %} AND step = 'reply_check' AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
        GROUP BY verdict
        UNION ALL
        SELECT '', NULL, '', '', '', '', [], '', '', 0
    )
)
WHERE kind IN ('', 'repeated', 'skipped_requirement', 'unknown_outcome', 'false_claim')
ORDER BY kind != '', time DESC, kind, turn_id
LIMIT {limit:UInt32} BY kind
