-- How many turns a pair has in a period. For the empty pair, each turn counts, as none is a conversation.
WITH conversation OR user_id = '' AS counts
SELECT
    countIf(counts) AS turns,
    countIf(notEmpty(missing)) AS incomplete,
    countIf(counts AND open) AS still_open,
    countIf(counts AND expired) AS past_retention,
    countIf(NOT counts) AS background,
    toDateTime64(minOrNullIf(time, counts), 6, 'UTC') AS first,
    toDateTime64(maxOrNullIf(time, counts), 6, 'UTC') AS last
FROM turns_in(since = {since:DateTime64(6, 'UTC')}, until = {until:DateTime64(6, 'UTC')})
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
