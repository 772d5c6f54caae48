-- The turns of a search, grouped by their facts. Each group lists up to `listed` of its turns, or with `sparse` only
-- those that have rows which bear on the search.
SELECT
    facts, any(turn_id) AS example, count() AS turns,
    groupArrayIf({listed:UInt64})(
        tuple(
{% if all_users %}
            user_id, character_id,
{% endif %}
{% if with_conversation %}
            conversation, toUnixTimestamp64Micro(time), toUnixTimestamp64Micro(ended),
{% endif %}
            turn_id
        ),
{% if sparse %}
        turn_id IN (SELECT turn_id FROM ({% include "search/candidates.sql" %}))
{% else %}
        true
{% endif %}
    ) AS listed
FROM ({% include "turns/merged.sql" %})
{% if parts_of_turns %}
WHERE cityHash64(turn_id) % {parts:UInt32} = {part:UInt32}
{% endif %}
{% if parts_of_conversations %}
WHERE cityHash64(conversation) % {parts:UInt32} = {part:UInt32}
{% endif %}
GROUP BY facts
