-- How many turns the store has, and whether the one that an example plays last is among them.
SELECT uniqExact(turn_id) AS turns, countIf(turn_id = {last_turn_id:String}) > 0 AS finished
FROM raw_spans
WHERE kind = 'turn'
