-- Each contract version over all pairs: its rule, the share that passed by itself, and how often people corrected or
-- rejected a result. Only the random sample speaks for the automatic results. A share of nothing is NULL.
SELECT
    JSONExtractString(payload, 'contract') AS contract,
    JSONExtractString(payload, 'version') AS version,
    fingerprint,
    JSONExtract(payload, 'changed', 'Array(String)') AS changed_without_version,
    JSONExtract(payload, 'model', 'Nullable(String)') AS model,
    JSONExtractString(payload, 'rule') AS rule,
    JSONExtractFloat(payload, 'target_error') AS target_error,
    JSONExtract(payload, 'threshold', 'Nullable(Float64)') AS threshold,
    JSONExtract(payload, 'calibration', 'examples', 'Nullable(UInt32)') AS examples,
    JSONExtract(payload, 'calibration', 'examples_needed', 'Nullable(UInt32)') AS examples_needed,
    total AS judgements, automatic, refused, reviewed, corrected, sample_reviewed, sample_wrong,
    automatic / nullIf(total, 0) AS automatic_share,
    corrected / nullIf(reviewed, 0) AS correction_rate,
    sample_wrong / nullIf(sample_reviewed, 0) AS automatic_error_rate
FROM
(
    SELECT JSONExtractString(payload, 'fingerprint') AS fingerprint, payload
    FROM latest_events
    WHERE entity_type = 'contract'
) AS known
LEFT JOIN
(
    SELECT
        fingerprint,
        count() AS total,
        countIf(gate = 'automatic') AS automatic,
        countIf(gate = 'refused') AS refused,
        count(correct) AS reviewed,
        countIf(ifNull(NOT correct, false)) AS corrected,
        countIf(gate = 'automatic' AND sampled AND correct IS NOT NULL) AS sample_reviewed,
        countIf(gate = 'automatic' AND sampled AND ifNull(NOT correct, false)) AS sample_wrong
    FROM judgements
    GROUP BY fingerprint
) AS counted USING (fingerprint)
ORDER BY JSONExtractString(payload, 'first_used')
