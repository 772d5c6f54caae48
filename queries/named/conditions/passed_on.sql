-- A node that failed with the very error of a call or a node within it. That is one failure, and not two.
(kind = 'decision' AND (span_id, reason) IN (
    SELECT parent_span_id, reason FROM raw_spans
    PREWHERE outcome = 'failed'
    WHERE {% include "conditions/pair.sql" %} AND kind IN ('tool', 'model', 'decision') AND error_type != '' AND time >= {since:DateTime64(6, 'UTC')}
))
