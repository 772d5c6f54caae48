-- Each contract version over all pairs: its rule, the share that passed by itself, and how often people corrected or
-- rejected a result. Only the random sample speaks for the automatic results. A share of nothing is NULL.
-- An empty fingerprint means any.
SELECT
    JSONExtractString(payload, 'contract') AS contract,
    JSONExtractString(payload, 'version') AS version,
    fingerprint,
    JSONExtract(payload, 'changed', 'Array(String)') AS changed_without_version,
    JSONExtract(payload, 'model', 'Nullable(String)') AS model,
    JSONExtractString(payload, 'rule') AS rule,
    JSONExtractFloat(payload, 'target_error') AS target_error,
    JSONExtract(payload, 'threshold', 'Nullable(Float64)') AS threshold,
    toBool(JSONExtractBool(payload, 'stopped')) AS stopped,
    JSONExtract(payload, 'calibration', 'examples', 'Nullable(UInt32)') AS examples,
    JSONExtract(payload, 'calibration', 'examples_needed', 'Nullable(UInt32)') AS examples_needed,
    total AS judgements, automatic, refused, reviewed, corrected, automatic_wrong,
    sample_reviewed, sample_right, sample_wrong, sample_skipped, sample_stale,
    automatic / nullIf(total, 0) AS automatic_share,
    corrected / nullIf(reviewed, 0) AS correction_rate,
    sample_wrong / nullIf(sample_reviewed, 0) AS automatic_error_rate
FROM
(
    SELECT JSONExtractString(payload, 'fingerprint') AS fingerprint, payload
    FROM latest_events
    WHERE entity_type = 'contract' AND ({fingerprint:String} = '' OR fingerprint = {fingerprint:String})
) AS known
LEFT JOIN
(
    SELECT
        fingerprint,
        count() AS total,
        countIf(gate = 'automatic') AS automatic,
        countIf(gate = 'refused') AS refused,
        countIf(is_reviewed) AS reviewed,
        countIf(corrected_or_rejected) AS corrected,
        countIf(gate = 'automatic' AND is_wrong) AS automatic_wrong,
        countIf(in_sample AND is_reviewed) AS sample_reviewed,
        countIf(in_sample AND is_wrong) AS sample_wrong,
        countIf(in_sample AND is_reviewed AND NOT is_wrong AND state != 'stale') AS sample_right,
        countIf(in_sample AND is_reached AND NOT is_reviewed AND state != 'stale') AS sample_skipped,
        countIf(in_sample AND is_reached AND NOT is_wrong AND state = 'stale') AS sample_stale
    FROM
    (
        SELECT
            fingerprint, gate, state, corrected_or_rejected,
            gate = 'automatic' AND sampled AS in_sample,
            correct IS NOT NULL OR corrected_or_rejected AS is_reviewed,
            ifNull(NOT correct, corrected_or_rejected) AS is_wrong,
            -- The reviewers have come this far in the sample.
            judged <= maxIf(judged, in_sample AND is_reviewed) OVER (PARTITION BY fingerprint) AS is_reached
        FROM judgements
        WHERE {fingerprint:String} = '' OR fingerprint = {fingerprint:String}
    )
    GROUP BY fingerprint
) AS counted USING (fingerprint)
ORDER BY JSONExtractString(payload, 'first_used')
