-- One row for each check of a reply, with what became of that reply. Its text is never stored.
CREATE OR REPLACE VIEW reply_checks ${on_cluster} AS
SELECT
    time, turn_id, conversation_id, user_id, character_id, choice['verdict'] AS verdict,
    toUInt32OrZero(choice['claims']) AS claims, toUInt32OrZero(choice['false_claims']) AS false_claims, labels
FROM spans
WHERE kind = 'search' AND step = 'reply_check'
