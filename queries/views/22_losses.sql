-- What was dropped, set aside or cut. A loss without a pair may concern any pair.
CREATE OR REPLACE VIEW losses ${on_cluster} AS
SELECT
    time,
    addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)) AS until,
    user_id, character_id, turn_id,
    if(kind = 'loss', source, 'cut') AS cause,
    if(kind = 'loss', lost, 1) AS records
FROM raw_spans FINAL
WHERE kind = 'loss' OR cut > 0
