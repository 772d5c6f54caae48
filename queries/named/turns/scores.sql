-- All scores of each turn, and of each conversation.
SELECT
    user_id AS of_user, character_id AS of_character, turn_id AS of_turn, conversation AS of_conversation,
    groupArray((name, value, number)) AS scores
FROM ({% include "conditions/scores.sql" %})
GROUP BY user_id, character_id, turn_id, conversation
