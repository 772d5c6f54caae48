-- One page of a pair's turns, newest first. An empty path stands for any.
WITH {% if without_failures %} CAST(map(), 'Map(String, Array(String))') {% else %} (
    SELECT groupUniqArrayMap(map(turn_id, multiIf(name != '', name, error_type = 'cancelled', 'whole run (cancelled)', 'whole run')))
    FROM ({% include "turns/failures.sql" %})
    WHERE outcome = 'failed'
) {% endif %} AS failures
SELECT
    turn_id, time, path, open, expired, labels, missing,
    dateDiff('microsecond', time, ended) / 1000 AS duration_ms,
    length(mapFilter((node, _) -> has(nodes, node), status_ranks)) AS recorded,
    length(expected) AS needed,
    -- The ranks are those of turn_facts.
    arrayDistinct(arrayConcat(mapKeys(mapFilter((_, rank) -> rank IN (2, 7), status_ranks)), assumeNotNull(failures)[turn_id])) AS failed,
    mapKeys(mapFilter((_, rank) -> rank = 6, status_ranks)) AS fell_back,
    count() OVER () AS all_turns
FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND (conversation OR user_id = '')
    AND ({path:String} = '' OR path = {path:String})
    AND (NOT {troubled:Bool} OR notEmpty(missing) OR notEmpty(failed) OR notEmpty(fell_back))
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32} OFFSET {offset:UInt32}
