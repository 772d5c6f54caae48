-- The latest score of each name, for each turn and each conversation. A conversation's score has no turn id.
-- `value` is text, as in `choice`. `number` is that value as a number, with a flag as 0 or 1, and NULL for a text.
CREATE OR REPLACE VIEW scores ${on_cluster} AS
SELECT
    time, turn_id,
    if(score.conversation_id != '', score.conversation_id, ifNull(its_turn.conversation, '')) AS conversation_id,
    user_id, character_id, name, value,
    multiIf(is_text, NULL, value = 'true', 1, value = 'false', 0, toFloat64OrNull(value)) AS number
FROM
(
    SELECT
        time, if(only_turn != '', only_turn, given.turn_id) AS turn_id, conversation_id, user_id, character_id,
        step AS name, choice['value'] AS value, empty(json_keys) AS is_text
    FROM raw_spans AS given
    LEFT JOIN
    (
        -- A score under the id of a trace is for the pair's turn in that trace, if it has just one.
        SELECT user_id AS of_user, character_id AS of_character, left(turn_id, 32) AS trace, any(turn_id) AS only_turn
        FROM turn_facts
        WHERE match(turn_id, '^[0-9a-f]{32}(-[0-9a-f]{16})?$') AND trace IN (SELECT turn_id FROM raw_spans WHERE kind = 'score')
        GROUP BY of_user, of_character, trace
        HAVING uniqExact(turn_id) = 1
    ) AS traces ON (of_user, of_character, trace) = (user_id, character_id, given.turn_id)
    WHERE kind = 'score'
    ORDER BY time DESC, span_id DESC
    LIMIT 1 BY user_id, character_id, turn_id, if(turn_id = '', conversation_id, ''), name
) AS score
LEFT JOIN
(
    SELECT user_id, character_id, turn_id, max(conversation_id) AS conversation
    FROM turn_facts
    WHERE left(turn_id, 32) IN (SELECT left(turn_id, 32) FROM raw_spans WHERE kind = 'score')
    GROUP BY user_id, character_id, turn_id
) AS its_turn USING (user_id, character_id, turn_id)
