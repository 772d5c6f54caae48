-- A period's spans once more, as they would arrive by OTLP.
INSERT INTO collector (
    Timestamp, TraceId, SpanId, ParentSpanId, SpanName, SpanKind, ServiceName, ResourceAttributes, ScopeName,
    SpanAttributes, Duration, StatusCode
)
SELECT
    time, lower(hex(trace_id)), leftPad(lower(hex(span_id)), 16, '0'),
    if(parent_span_id = 0, '', leftPad(lower(hex(parent_span_id)), 16, '0')),
    if(step = '', kind, step), 'Internal', service, map('service.name', service), 'otel_novaberg',
    mapFilter((_, value) -> value != '', mapConcat(
        CAST(map(
            'novaberg.turn_id', turn_id, 'novaberg.pair.user_id', user_id, 'novaberg.pair.character_id', character_id,
            'novaberg.kind', kind, 'novaberg.art', art, 'novaberg.node', node, 'novaberg.step', step,
            'novaberg.side', side, 'novaberg.outcome', outcome, 'novaberg.profile', profile,
            'novaberg.status', status, 'novaberg.reason', reason, 'novaberg.content', content,
            'novaberg.round', if(round = 0, '', toString(round)), 'novaberg.closes_turn', if(closes_turn, 'true', ''),
            'gen_ai.usage.input_tokens', ifNull(toString(input_tokens), ''),
            'gen_ai.usage.output_tokens', ifNull(toString(output_tokens), '')
        ), 'Map(String, String)'),
        mapApply((key, value) -> (concat('novaberg.choice.', key), value), choice),
        mapApply((key, why) -> (concat('novaberg.unchosen.', key), toString(why)), unchosen),
        mapApply((key, values) -> (concat('novaberg.offered.', key), toJSONString(values)), offered)
    )),
    ifNull(duration_ns, 0), if(outcome = 'failed', 'Error', 'Unset')
FROM raw_spans
WHERE time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
