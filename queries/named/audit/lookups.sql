-- Looks for the earlier successes that `once` and `requires` ask about, as actions/rules.py does before a call.
-- A call gives an entry for each tool and subject that it asks about (`once`, `requires`) or may answer for (`once`,
-- `proof`). The empty key stands for any subject. A window then runs over the entries of one tool and subject.
WITH
    role IN ('once', 'proof') AS answers,
    answers AND (ending IN ('ok', 'unknown') OR (role = 'once' AND timed_out)) AS may_be_a_success,
    -- A user and a thread of the same id do not read each other's rows.
    transform(toString(id_source), ['user', 'thread'], [1, 2], 3) AS readers,
    if(role = 'once', '', scope) AS place,
    -- A success counts from its end. A rule that was in force was checked at some time within its call.
    toUnixTimestamp64Nano(time) + if(role = 'proof' OR was_in_force, toInt64(ifNull(duration_ns, 0)), 0) AS moment
SELECT
    time, span_id, user, character, turn_id, scope, tool, about, ending, source, duration_ns, is_observed, knows_subjects,
    has_about, result_paths, is_action,
    entry.1 AS role, entry.2 AS asked_tool, entry.3 AS key, entry.4 AS subject, entry.5 AS is_by_subject, entry.6 AS was_in_force,
    bitAnd(readers, groupBitOrIf(readers, answers AND ending = 'ok' AND is_observed) OVER same_subject) != 0 AS is_proven,
    bitAnd(readers, groupBitOrIf(readers, may_be_a_success) OVER same_subject) != 0
        OR (key != '' AND bitAnd(readers, groupBitOrIf(readers, may_be_a_success AND NOT knows_subjects) OVER same_tool) != 0) AS is_possible,
    argMinIf(turn_id, time, answers AND ending = 'ok' AND is_observed) OVER same_subject AS first_turn
FROM
(
    WITH
        arrayMap(text -> has_same_about AND NOT (position(text, '[masked]') > 0 OR endsWith(text, '[cut]')), about) AS are_whole,
        -- A turn that a host opens around a graph learns its conversation only when that graph runs.
        if(conversation_id != '' OR turn_id = '', conversation_id, max(conversation_id) OVER (PARTITION BY user, character, turn_id)) AS conversation
    SELECT
        *,
        multiIf(conversation != '', concat('c', conversation), turn_id != '', concat('t', turn_id), '') AS scope,
        evidence IN ('declared', 'observed') AS is_observed,
        is_observed AND has_same_about AND cut = 0 AND arrayAll(is_whole -> is_whole, are_whole) AS knows_subjects,
        arrayFilter((_, is_whole, nth) -> is_whole AND nth = 1, arrayZip(subject_keys, about), are_whole, arrayEnumerateUniq(subject_keys)) AS subjects
    FROM ({% include "audit/calls.sql" %})
)
ARRAY JOIN arrayConcat(
    [('call', tool, '', '', 0, 0)],
    arrayMap(each -> ('once', tool, each.1, each.2, 0, 0), multiIf(NOT is_once, [], empty(subjects), [('', '')], subjects)),
    arrayMap(each -> ('proof', tool, each.1, each.2, 0, 0), if(is_required, arrayPushBack(subjects, ('', '')), [])),
    arrayFlatten(arrayMap(
        required -> arrayMap(
            each -> ('requires', required.1, each.1, each.2, required.2, required.3),
            arrayPushBack(if(required.2, subjects, []), ('', ''))
        ),
        requirements
    ))
) AS entry
WINDOW
    same_subject AS (PARTITION BY user, character, place, asked_tool, key ORDER BY moment, role, span_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING),
    same_tool AS (PARTITION BY user, character, place, asked_tool ORDER BY moment, role, span_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
