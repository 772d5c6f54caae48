-- One turn as its profile judges it, and its neighbours within a month.
WITH (
    SELECT min(time) FROM raw_spans
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id = {turn_id:String}
) AS began
SELECT *
FROM
(
    SELECT
        turn_id, time, path, conversation, open, expired, labels, missing,
        dateDiff('microsecond', time, ended) / 1000 AS duration_ms,
        length(mapFilter((node, _) -> has(nodes, node), status_ranks)) AS recorded,
        length(expected) AS needed,
        arrayFilter(node -> NOT has(expected, node), nodes) AS not_on_path,
        lag(turn_id) OVER in_order AS earlier,
        lead(turn_id) OVER in_order AS later
    FROM turns_in(since = subtractDays(assumeNotNull(began), 31), until = addDays(assumeNotNull(began), 31))
    WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    WINDOW in_order AS (PARTITION BY conversation ORDER BY time, turn_id)
)
WHERE turn_id = {turn_id:String}
