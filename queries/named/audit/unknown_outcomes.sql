-- The calls of actions that may have taken effect, and that nobody has settled. `call` names one for its settlement.
-- A call of a `once` action has a row, an intent, or both.
SELECT time, user, character, turn_id, tool, about, detail, call
FROM
(
    SELECT *
    FROM
    (
        SELECT
            time, user, character, turn_id, tool, about, if(timed_out, 'timed_out', 'no_end') AS detail,
            leftPad(lower(hex(span_id)), 16, '0') AS call, call_id, true AS is_row, false AS is_settled, time AS written
        FROM ({% include "audit/calls.sql" %})
        WHERE is_action AND (ending = 'unknown' OR timed_out)
        UNION ALL
        SELECT
            parseDateTime64BestEffortOrZero(any(JSONExtractString(payload, 'began')), 6, 'UTC'), user_id, character_id,
            any(JSONExtractString(payload, 'turn_id')), any(JSONExtractString(payload, 'tool')),
            arraySort(arrayFilter(subject -> subject != '', groupUniqArray(JSONExtractString(payload, 'about')))), 'no_end',
            JSONExtractString(payload, 'attempt') AS attempt, any(JSONExtractString(payload, 'call_id')), false, min(revision) = 1, max(time)
        FROM ({% include "actions/unended_intents.sql" %})
        GROUP BY user_id, character_id, attempt
    )
    WINDOW same_call AS (PARTITION BY user, character, tool, turn_id, if(call_id = '', call, call_id))
    -- A row may reach the store after its intent was settled.
    QUALIFY NOT is_settled AND if(is_row, written > maxIf(written, is_settled) OVER same_call OR max(NOT (is_row OR is_settled)) OVER same_call, true)
    ORDER BY is_row DESC, time DESC
    LIMIT 1 BY user, character, tool, turn_id, if(call_id = '', call, call_id)
)
WHERE time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
