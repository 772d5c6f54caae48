-- The pairs with turns to calibrate on, those with labelled ones first. A steered arm and validation never serve.
SELECT user_id, character_id, countIf(labels['set'] = 'calibration') AS labelled, count() AS turns
FROM turns
WHERE conversation AND labels['set'] != 'validation' AND labels['arm'] IN ('', 'control', 'null')
GROUP BY user_id, character_id
ORDER BY labelled DESC, turns DESC, user_id, character_id
LIMIT {limit:UInt32}
