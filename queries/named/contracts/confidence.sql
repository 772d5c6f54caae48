-- Confidence against correctness for each contract version, in bands of a tenth, over all pairs. A result that passed
-- by itself counts only if it was sampled: people look at the others because they suspect them.
SELECT
    contract, version, fingerprint,
    least(floor(round(assumeNotNull(confidence) * 10, 6)), 9) / 10 AS band,
    count() AS reviewed,
    avg(assumeNotNull(confidence)) AS mean_confidence,
    countIf(assumeNotNull(correct)) / reviewed AS correct_share
FROM judgements
WHERE correct IS NOT NULL AND confidence IS NOT NULL AND (sampled OR gate = 'held')
GROUP BY contract, version, fingerprint, band
ORDER BY contract, version, fingerprint, band
