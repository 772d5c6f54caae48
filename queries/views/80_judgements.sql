-- The present state of each judgement. `correct` is NULL until people have said whether the judge was right.
CREATE OR REPLACE VIEW judgements ${on_cluster} AS
WITH JSONExtract(payload, 'Tuple(
    id String, case String, step String, contract String, version String, fingerprint String, time String,
    state String, gate String, confidence Nullable(Float64), sampled Bool, queued Bool, correct Nullable(Bool),
    reviews Array(Tuple(verdict String)),
    acts Array(Tuple(key String, compensation Tuple(opened String, done Tuple(time String))))
)') AS parsed
SELECT
    entity_id, revision, user_id, character_id,
    parsed.id AS id, parsed.case AS case_id, parsed.step AS step,
    parsed.contract AS contract, parsed.version AS version, parsed.fingerprint AS fingerprint,
    parseDateTime64BestEffortOrZero(parsed.time, 6, 'UTC') AS judged, time AS changed,
    parsed.state AS state, parsed.gate AS gate, parsed.confidence AS confidence,
    parsed.sampled AS sampled, parsed.queued AS queued, parsed.correct AS correct,
    arrayExists(review -> review.1 != 'accept', parsed.reviews) AS corrected_or_rejected,
    arrayMap(act -> act.1, arrayFilter(act -> act.2.1 != '', parsed.acts)) AS compensations,
    arrayCount(act -> act.2.1 != '' AND act.2.2.1 = '', parsed.acts) AS open_compensations,
    payload
FROM latest_events
WHERE entity_type = 'judgement'
