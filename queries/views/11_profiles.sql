-- Each version of each profile that the store has seen.
CREATE OR REPLACE VIEW profiles ${on_cluster} AS
SELECT
    entity_id AS fingerprint,
    time AS last_used,
    JSONExtractString(payload, 'name') AS name,
    JSONExtractUInt(payload, 'turn_timeout_seconds') AS turn_timeout_seconds,
    arrayMap(
        node -> node.1,
        arrayFilter(node -> JSONExtractBool(node.2, 'coverage'), JSONExtractKeysAndValuesRaw(payload, 'nodes'))
    ) AS nodes,
    CAST(arrayMap(
        path -> (path.1, JSONExtract(path.2, 'nodes', 'Array(String)'), JSONExtract(path.2, 'when', 'Array(String)')),
        JSONExtractKeysAndValuesRaw(payload, 'paths')
    ), 'Array(Tuple(name String, nodes Array(String), signs Array(String)))') AS paths,
    CAST(arrayMap(
        dimension -> (
            dimension.1,
            JSONExtract(dimension.2, 'values', 'Array(String)'),
            JSONExtractString(dimension.2, 'per_turn'),
            JSONExtractBool(dimension.2, 'variety')
        ),
        JSONExtractKeysAndValuesRaw(payload, 'dimensions')
    ), 'Array(Tuple(name String, on_offer Array(String), per_turn String, variety Bool))') AS dimensions,
    payload AS definition
FROM latest_events
WHERE entity_type = 'profile'
