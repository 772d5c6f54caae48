-- The newest turns of a conversation, without the one that asks. "The last turn" is a finished one, if there is any.
SELECT user_id, character_id, turn_id
FROM turn_facts AS part
WHERE {% include "conditions/pair.sql" %} {% include "conditions/no_second_turn.sql" %} AND turn_id != {running_turn:String}
    {% if conversation_id %} AND part.conversation_id = {conversation_id:String} {% endif %}
    {% if taken %} AND part.conversation_id IN ({% include "query/conversations.sql" %}) {% endif %}
GROUP BY user_id, character_id, turn_id
HAVING min(empty(status_ranks)) OR max(arrayExists(
    (node, rank) -> rank >= 3 OR node IN {turn_nodes:Array(String)} OR profile.3 IN {nodeless:Array(String)},
    mapKeys(status_ranks), mapValues(status_ranks)
))
ORDER BY
    {% if only_finished %} max(closed) OR addSeconds(max(ended), {timeout:UInt32}) < now64(6) DESC, {% endif %}
    min(started) DESC, turn_id DESC
LIMIT {last_turns:UInt32} OFFSET {skipped_turns:UInt32}
