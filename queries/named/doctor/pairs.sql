-- How many of the newest turns belong to no pair. Only the store's newest month is read.
SELECT count() AS turns, countIf(NOT paired) AS unpaired
FROM
(
    SELECT max(user_id != '') AS paired
    FROM turn_facts
    WHERE hour >= (SELECT subtractDays(max(hour), 30) FROM turn_facts)
    GROUP BY turn_id
    ORDER BY max(ended) DESC
    LIMIT {turns:UInt32}
)
