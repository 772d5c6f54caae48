-- A pair's newest conversation turns, newest first. The empty pair gives the turns that have none.
SELECT
    turn_id, user_id, character_id, time, ended, path, open, expired, labels, missing,
    length(mapFilter((node, _) -> has(nodes, node), status_ranks)) AS recorded,
    length(expected) AS needed,
    count() OVER () AS all_turns
FROM turns_in(since = ${earliest}, until = ${latest})
WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND (conversation OR user_id = '')
ORDER BY time DESC, turn_id DESC
LIMIT {limit:UInt32}
