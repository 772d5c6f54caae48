-- The demo's turns, numbered, as patterns for the simulated ones.
CREATE TABLE templates ENGINE = Memory AS
SELECT
    *,
    dense_rank() OVER (ORDER BY turn_id) - 1 AS template,
    row_number() OVER (PARTITION BY turn_id ORDER BY time) AS position
FROM raw_spans
WHERE turn_id != ''
