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
        time, turn_id, conversation_id, user_id, character_id,
        step AS name, choice['value'] AS value, empty(json_keys) AS is_text
    FROM raw_spans
    WHERE kind = 'score'
    ORDER BY time DESC, span_id DESC
    LIMIT 1 BY user_id, character_id, turn_id, if(turn_id = '', conversation_id, ''), name
) AS score
LEFT JOIN
(
    SELECT user_id, character_id, turn_id, max(conversation_id) AS conversation
    FROM turn_facts
    WHERE turn_id IN (SELECT turn_id FROM raw_spans WHERE kind = 'score')
    GROUP BY user_id, character_id, turn_id
) AS its_turn USING (user_id, character_id, turn_id)
