-- The value that each of a pair's `newest` conversation turns of a period gives each dimension, for each side.
-- `age` 1 is the newest turn.
-- A node's own decision outranks a log entry, and a real value an unchosen one. Of several log entries the first
-- counts, since the second turn_roh of a retry holds a copy in the user's place.
CREATE OR REPLACE VIEW turn_values_in ${on_cluster} AS
WITH
    arrayFilter(entry -> entry.key = offer.name AND entry.side = half, said) AS entries,
    arrayExists(entry -> entry.own, entries) AS decided,
    arrayMin(arrayMap(entry -> entry.at, entries)) AS first_entry,
    arrayFilter(entry -> if(decided, entry.own, entry.at = first_entry), entries) AS ranking,
    arrayFilter(entry -> entry.unchosen = '', ranking) AS real,
    arrayMap(entry -> entry.at, real) AS moments,
    if(offer.per_turn = 'first', arrayMin(moments), arrayMax(moments)) AS moment
SELECT
    user_id, character_id, turn_id, time, age, open, labels,
    offer.name AS dimension,
    position,
    offer.on_offer AS on_offer,
    offer.variety AS variety,
    half AS side,
    arraySort(arrayDistinct(arrayMap(
        entry -> entry.value, arrayFilter(entry -> offer.per_turn = 'all' OR entry.at = moment, real)
    ))) AS chosen,
    if(empty(real), nullIf(arrayMax(arrayMap(entry -> entry.unchosen, ranking)), ''), NULL) AS unchosen
FROM
(
    SELECT
        user_id, character_id, age,
        turn.1 AS time, turn.2 AS turn_id, turn.3 AS open, turn.4 AS labels, turn.5 AS said, turn.6 AS dimensions
    FROM
    (
        -- No window function: ClickHouse would not pass a reader's filter on the pair through it.
        SELECT
            user_id, character_id,
            arrayReverseSort(turn -> (turn.1, turn.2), groupArray((time, turn_id, open, labels, said, dimensions))) AS turns
        FROM
        (
            SELECT user_id, character_id, turn_id, time, open, labels, said, dimensions
            FROM ${database}turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
            WHERE conversation
            ORDER BY time DESC, turn_id DESC
            LIMIT {newest:UInt32} BY user_id, character_id
        )
        GROUP BY user_id, character_id
    )
    ARRAY JOIN turns AS turn, arrayEnumerate(turns) AS age
)
ARRAY JOIN dimensions AS offer, arrayEnumerate(dimensions) AS position
ARRAY JOIN ['agent', 'user'] AS half
