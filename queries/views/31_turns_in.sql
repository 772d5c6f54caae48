-- The turns that began in a period, each judged by the profile that it was recorded under, or else by the one used
-- last. A turn lies on every path whose signs it shows, and needs the nodes of them all.
CREATE OR REPLACE VIEW turns_in ${on_cluster} AS
SELECT
    user_id, character_id, turn_id, conversation_id, time, ended, service, labels, profile,
    CAST(notEmpty(taken), 'Bool') AS conversation,
    nullIf(arrayStringConcat(taken.name, '+'), '') AS path,
    open, expired, nodes,
    arrayFilter(node -> has(arrayFlatten(taken.nodes), node) OR mapContains(status_ranks, node), nodes) AS expected,
    arrayFilter(node -> NOT (open OR expired OR mapContains(status_ranks, node)), expected) AS missing,
    status_ranks, said, dimensions
FROM
(
    WITH
        (
            SELECT groupArray((fingerprint, turn_timeout_seconds, nodes, paths, dimensions))
            FROM (SELECT * FROM profiles ORDER BY last_used DESC)
        ) AS known,
        greatest(indexOf(known.1, fingerprint), 1) AS judge
    SELECT
        user_id, character_id, turn_id, conversation_id, time, ended, service, labels, status_ranks, said,
        known.1[judge] AS profile,
        known.5[judge] AS dimensions,
        -- A profile that names no nodes takes those that the turn has.
        if(empty(known.3[judge]), mapKeys(status_ranks), known.3[judge]) AS nodes,
        arrayFilter(
            way -> user_id != '' AND if(
                empty(way.signs),
                hasAny(nodes, mapKeys(status_ranks)) AND NOT hasAny(arrayFlatten(known.4[judge].signs), signs),
                hasAny(way.signs, signs)
            ),
            if(
                empty(known.4[judge]),
                CAST([('default', nodes, [])], 'Array(Tuple(name String, nodes Array(String), signs Array(String)))'),
                known.4[judge]
            )
        ) AS taken,
        CAST(NOT closed AND addSeconds(ended, known.2[judge]) > now64(6), 'Bool') AS open,
        -- Retention took its other rows, so nothing can be said about what it lacks.
        CAST(only_turn_roh AND time < assumeNotNull((SELECT expired_before FROM retention_policy)), 'Bool') AS expired
    FROM
    (
        SELECT
            user_id, character_id, turn_id,
            min(started) AS time,
            max(facts.ended) AS ended,
            max(facts.service) AS service,
            max(facts.conversation_id) AS conversation_id,
            maxMap(facts.labels) AS labels,
            max(facts.profile).3 AS fingerprint,
            max(facts.closed) AS closed,
            min(of_turn_roh) AS only_turn_roh,
            maxMap(facts.status_ranks) AS status_ranks,
            groupUniqArrayArray(facts.signs) AS signs,
            arrayDistinct(groupArrayArray(facts.said)) AS said
        FROM turn_facts AS facts
        -- A turn may wait for a person for days, so all its rows are read.
        WHERE turn_id IN (
            SELECT turn_id FROM turn_facts
            WHERE hour > subtractHours({since:DateTime64(6, 'UTC')}, 1) AND hour < {until:DateTime64(6, 'UTC')}
        )
        GROUP BY user_id, character_id, turn_id
        HAVING time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    )
)
