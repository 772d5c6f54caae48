-- One turn in the columns of Grafana's trace view. Its graph runs may lie in several traces; here they share one id.
{% set whole_log = true %}
SELECT
    min(trace_id) OVER () AS traceID,
    span_id AS spanID,
    if(has(groupArray(span_id) OVER (), parent_span_id), assumeNotNull(parent_span_id), '') AS parentSpanID,
    toString(multiIf(kind IN ('decision', 'log'), node, kind = 'search' AND step IN ('reply_check', 'false_claim'), 'guard', kind)) AS serviceName,
    concat(
        if(kind = 'log', art, if(step = '', turn_id, step)),
        if(round > 1, concat(' (round ', toString(round), ')'), ''),
        if(ifNull(outcome, 'decided') = 'decided', '', concat(': ', ifNull(outcome, '')))
    ) AS operationName,
    toUnixTimestamp64Micro(time) / 1000 AS startTime,
    ifNull(duration_ns, 0) / 1e6 AS duration,
    arrayMap(tag -> map('key', tag.1, 'value', tag.2), arrayFilter(tag -> tag.2 != '', arrayConcat(
        [('side', toString(side)), ('reason', ifNull(reason, ''))],
        [('status', toString(status)), ('evidence', ifNull(evidence, '')), ('about', arrayStringConcat(about, ', '))],
        arrayMap((key, value) -> (concat('choice.', key), value), mapKeys(choice), mapValues(choice)),
        arrayMap((key, why) -> (concat('unchosen.', key), toString(why)), mapKeys(unchosen), mapValues(unchosen))
    ))) AS tags,
    [map('key', 'service.name', 'value', toString(service))] AS serviceTags,
    if(ifNull(outcome, '') = 'failed', 2, 0) AS statusCode
FROM turn_spans(user = {user_id:String}, character = {character_id:String}, turn = {turn_id:String})
WHERE reinterpretAsUInt64(reverse(unhex(span_id))) NOT IN ({% include "conditions/superseded.sql" %})
ORDER BY time, duration_ns DESC, span_id
LIMIT {limit:UInt32}
