-- The turns of a search, grouped by their facts, with the ids of up to `limit` turns for each group.
SELECT facts, any(turn_id) AS example, count() AS turns, groupArray({limit:UInt64})(turn_id) AS turn_ids
FROM (${turns/merged})
GROUP BY facts
