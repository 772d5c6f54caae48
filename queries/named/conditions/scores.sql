-- The latest score of each name, for each turn and each conversation, as in the view scores.
SELECT
    user_id, character_id, turn_id, if(turn_id = '', conversation_id, '') AS conversation, toString(step) AS name,
    max(time) AS scored,
    argMax(choice['value'], (time, span_id)) AS value,
    multiIf(argMax(empty(json_keys), (time, span_id)), NULL, value = 'true', 1, value = 'false', 0, toFloat64OrNull(value)) AS number
FROM raw_spans
WHERE ${conditions/pair} AND kind = 'score' AND time >= {since:DateTime64(6, 'UTC')}
GROUP BY user_id, character_id, turn_id, conversation, name
