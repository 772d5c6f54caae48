-- What today's rules say of each call of an action in a period. Where the rows cannot tell, it is `not_judged`.
WITH
    (SELECT max(JSONExtractInt(payload, 'cutoff_us')) FROM events WHERE entity_type = 'retention') AS expired_us,
    (
        SELECT groupUniqArray((toString(user_id), toString(character_id), time, addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000))))
        FROM raw_spans WHERE kind = 'loss'
    ) AS losses,
    -- The success that is missing may have expired or been lost. No row marks a conversation's start, so one that
    -- seems to begin soon after the expired rows, for its length, may have begun among them.
    notEmpty(lacking_tools) AND (
        (assumeNotNull(expired_us) > 0 AND (was_checked OR first_us - assumeNotNull(expired_us) < greatest(86400000000::Int64, last_us - first_us)))
        OR arrayExists(
            loss -> (loss.1 = '' OR (loss.1, loss.2) = (user, character)) AND loss.3 <= time AND toUnixTimestamp64Micro(loss.4) >= first_us,
            losses
        )
    ) AS has_a_gap,
    notEmpty(lacking_tools) AND NOT has_a_gap AS is_skipped
SELECT result.1 AS kind, time, user, character, turn_id, tool, if(empty(result.2), all_subjects, result.2) AS about, result.3 AS detail
FROM
(
    WITH
        role = 'once' AND ending = 'ok' AS asks_once,
        asks_once AND is_observed AND user != '' AND (key != '' OR NOT has_about) AS can_tell_once,
        role = 'requires' AND ending IN ('ok', 'failed', 'unknown') AS asks_requires,
        -- A call without an end may never have started, and so may one that failed although its rule was in force.
        ending = 'ok' OR (NOT was_in_force AND (ending = 'failed' OR duration_ns IS NOT NULL OR source = 'once')) AS has_run,
        -- A subject that came from the result was not asked about, and the row does not say which did.
        asks_requires AND has_run AND is_observed AND user != '' AND scope != '' AND NOT is_possible AND (key = '' OR result_paths = 0) AS lacks
    SELECT
        time, user, character, turn_id, scope, tool, any(about) AS all_subjects,
        anyIf(toString(source), ending = 'not_run' AND source IN ('once', 'requires')) AS stopped_by,
        max(can_tell_once AND is_proven) AS is_repeated,
        arraySort(groupArrayIf(subject, can_tell_once AND is_proven AND key != '')) AS repeated_subjects,
        minIf(first_turn, can_tell_once AND is_proven) AS earlier_turn,
        max(asks_once AND (NOT can_tell_once OR is_possible OR (has_about AND NOT knows_subjects))) AS may_be_repeated,
        arraySort(groupUniqArrayIf(asked_tool, lacks)) AS lacking_tools,
        arraySort(groupUniqArrayIf(subject, lacks AND key != '')) AS lacking_subjects,
        max(lacks AND was_in_force) AS was_checked,
        max(asks_requires AND (NOT is_proven OR user = '' OR (is_by_subject AND NOT knows_subjects))) AS may_be_skipped
    FROM ({% include "audit/lookups.sql" %})
    WHERE is_action AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
    GROUP BY user, character, time, span_id, turn_id, scope, tool
) AS judged
LEFT JOIN
(
    SELECT
        toString(user_id) AS user, toString(character_id) AS character,
        if(conversation_id != '', concat('c', conversation_id), concat('t', turn_id)) AS scope,
        toUnixTimestamp64Micro(min(started)) AS first_us, toUnixTimestamp64Micro(max(ended)) AS last_us
    FROM turn_facts
    WHERE {% include "conditions/pair.sql" %} AND (expired_us > 0 OR notEmpty(losses))
    GROUP BY user, character, scope
) AS stretches USING (user, character, scope)
ARRAY JOIN arrayFilter(each -> each.4, [
    ('calls', [], '', 1),
    ('stopped', [], stopped_by, stopped_by != ''),
    ('repeated', repeated_subjects, earlier_turn, is_repeated),
    ('skipped_requirement', lacking_subjects, arrayStringConcat(lacking_tools, ', '), is_skipped),
    ('not_judged', [], '', (may_be_repeated AND NOT is_repeated) OR (may_be_skipped AND NOT is_skipped))
]) AS result
