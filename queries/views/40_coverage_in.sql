-- For each conversation turn of a period and each node: what it did, or why it has no row.
CREATE OR REPLACE VIEW coverage_in ${on_cluster} AS
SELECT
    user_id, character_id, turn_id, time, path, node, position,
    multiIf(
        recorded, ['logged', 'failed', 'interrupted', 'idle', 'decided', 'fallback', 'failed'][status_ranks[node]],
        NOT has(turn.expected, node), 'not_on_path',
        open, 'pending',
        'missing'
    ) AS status,
    CAST(mapContains(status_ranks, node), 'Bool') AS recorded,
    CAST(recorded OR has(missing, node), 'Bool') AS expected
FROM ${database}turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')}) AS turn
ARRAY JOIN nodes AS node, arrayEnumerate(nodes) AS position
WHERE conversation AND NOT expired
