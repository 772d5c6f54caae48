-- The features of a turn's rows, besides their choices.
arrayDistinct(arrayFlatten(arrayMap(
    row -> [
        if(row.1 IN ('tool', 'model'), concat('call\t', row.1, if(row.4 IN ('ok', 'failed'), concat('\t', row.2), '')), ''),
        if(row.4 = 'not_run', concat('event\tnot_run\t', row.2), ''),
        if(row.3 = 'failed' AND row.1 NOT IN ('run', 'turn'), concat('event\tfailure\t', row.2), ''),
        if(row.3 = 'failed', 'event\tfailure\t*', ''),
        if(row.3 = 'fallback', concat('event\tfallback\t', row.2), '')
    ],
    groupUniqArrayIf(
        (toString(kind), {% include "conditions/failed_name.sql" %}, toString(outcome), toString({% include "conditions/call_status.sql" %})),
        kind IN ('tool', 'model') OR (outcome IN ('failed', 'fallback') AND NOT {% include "conditions/passed_on.sql" %})
    )
))) AS happenings,
max(kind = 'decision') AS has_decisions,
(max(toUnixTimestamp64Micro(time) + intDiv(ifNull(duration_ns, 0), 1000)) - toUnixTimestamp64Micro(began)) / 1000 AS milliseconds,
-- The span's id stands above its count of tokens, so that a row that came twice counts once.
groupUniqArrayIf(bitShiftLeft(span_id, 32) + ifNull(input_tokens, 0) + ifNull(output_tokens, 0), kind = 'model' AND (input_tokens IS NOT NULL OR output_tokens IS NOT NULL)) AS of_models,
groupUniqArrayIf(bitShiftLeft(span_id, 32) + ifNull(input_tokens, 0) + ifNull(output_tokens, 0), kind != 'model' AND (input_tokens IS NOT NULL OR output_tokens IS NOT NULL)) AS of_nodes,
-- Model calls have the tokens that their nodes have too.
arraySum(used -> toUInt32(used), if(empty(of_models), of_nodes, of_models)) AS tokens
