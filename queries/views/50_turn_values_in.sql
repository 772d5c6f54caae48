-- The value that each conversation turn of a period gives each dimension, for each side. `age` 1 is the newest turn.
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
        user_id, character_id, turn_id, time, open, labels, said, dimensions,
        row_number() OVER (PARTITION BY user_id, character_id ORDER BY time DESC, turn_id DESC) AS age
    FROM ${database}turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
    WHERE conversation
)
ARRAY JOIN dimensions AS offer, arrayEnumerate(dimensions) AS position
ARRAY JOIN ['agent', 'user'] AS half
