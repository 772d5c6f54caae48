-- What a pair has in each table, on any replica. Rows without a pair count if they lie in one of its turns.
WITH own_turns AS (
    SELECT turn_id FROM raw_spans
    WHERE user_id = {user_id:String} AND character_id = {character_id:String} AND turn_id != ''
)
SELECT
    (
        SELECT uniqExact(trace_id, span_id, time) FROM {{ on_each_replica("raw_spans") }}
        WHERE (user_id = {user_id:String} AND character_id = {character_id:String})
            OR (user_id = '' AND id_source != 'nobody' AND turn_id GLOBAL IN own_turns)
    ) AS spans,
    (
        SELECT uniqExact(turn_id) FROM {{ on_each_replica("turn_facts") }}
        WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    ) AS turns,
    (
        SELECT uniqExact(event_id) FROM {{ on_each_replica("events") }}
        WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    ) AS events
