-- Each revision of each intention: its strength over time, and why it changed. A wider scope has no pair.
CREATE OR REPLACE VIEW intention_history ${on_cluster} AS
SELECT
    user_id, character_id, entity_id, revision, time,
    JSONExtractString(payload, 'id') AS id,
    JSONExtractString(payload, 'scope') AS scope,
    JSONExtract(payload, 'project', 'Nullable(String)') AS project,
    JSONExtractString(payload, 'category') AS category,
    JSONExtract(payload, 'dimension', 'Nullable(String)') AS dimension,
    JSONExtractString(payload, 'text') AS text,
    JSONExtractString(payload, 'reason') AS reason,
    JSONExtractFloat(payload, 'strength') AS strength,
    JSONExtractString(payload, 'status') AS status,
    CAST(status = 'active', 'Bool') AS active,
    JSONExtract(payload, 'dominant', 'Nullable(String)') AS dominant,
    JSONExtract(payload, 'promotes', 'Array(String)') AS promotes,
    JSONExtract(payload, 'evidence', 'Array(String)') AS evidence,
    JSONExtractUInt(payload, 'evidence_count') AS evidence_count,
    JSONExtractUInt(payload, 'turns_analysed') AS turns_analysed,
    parseDateTime64BestEffortOrNull(JSONExtractString(payload, 'created'), 6, 'UTC') AS created,
    parseDateTime64BestEffortOrNull(JSONExtractString(payload, 'evaluated'), 6, 'UTC') AS evaluated,
    JSONExtractString(payload, 'change') AS change,
    JSONExtractString(payload, 'why') AS why,
    -- A habit stands on the user's word, and has no verdict.
    if(category = 'habit', NULL, ifNull(JSONExtract(payload, 'trial', 'verdict', 'Nullable(String)'), 'untested')) AS verdict,
    JSONExtract(payload, 'trial', 'effect', 'Nullable(Float64)') AS effect,
    JSONExtract(payload, 'trial', 'low', 'Nullable(Float64)') AS low,
    JSONExtract(payload, 'trial', 'high', 'Nullable(Float64)') AS high,
    JSONExtract(payload, 'trial', 'turns', 'Nullable(UInt32)') AS trial_turns,
    JSONExtractString(payload, 'pattern') AS pattern
FROM
(
    SELECT * FROM events WHERE entity_type = 'intention'
    ORDER BY entity_id, revision, event_id DESC
    LIMIT 1 BY entity_id, revision
)
