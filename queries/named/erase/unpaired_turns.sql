-- The turns of a pair that also have rows without a pair: a host often logs before it knows whose turn it is.
SELECT DISTINCT turn_id
FROM raw_spans
WHERE user_id = '' AND id_source != 'nobody' AND turn_id != '' AND turn_id IN (
    SELECT turn_id FROM raw_spans WHERE user_id = {user_id:String} AND character_id = {character_id:String}
)
