-- The turns of a search, grouped by their facts. Each group lists up to `listed` of its turns, or with `sparse` only
-- those that have rows which bear on the search.
SELECT
    facts, any(turn_id) AS example, count() AS turns,
    groupArrayIf({listed:UInt64})(
        tuple(
            user_id, character_id,  -- if all_users
            conversation, toUnixTimestamp64Micro(time), toUnixTimestamp64Micro(ended),  -- if with_conversation
            turn_id
        ),
        turn_id IN (SELECT turn_id FROM (${search/candidates}))  -- if sparse
        true  -- unless sparse
    ) AS listed
FROM (${turns/merged})
WHERE cityHash64(turn_id) % {parts:UInt32} = {part:UInt32}  -- if parts_of_turns
WHERE cityHash64(conversation) % {parts:UInt32} = {part:UInt32}  -- if parts_of_conversations
GROUP BY facts
