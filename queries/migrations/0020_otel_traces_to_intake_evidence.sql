-- Carries a Collector's spans into intake, in row format 3. A bad span becomes a loss, so that its batch passes.
ALTER TABLE otel_traces_to_intake ${on_cluster} MODIFY QUERY
SELECT
    if(timed, start_ns, toUnixTimestamp64Nano(now64(9))) AS time_ns,
    if(good, nullIf(Duration, 0), NULL) AS duration_ns,
    if(good, TraceId, fingerprint) AS trace_id,
    if(good, SpanId, left(fingerprint, 16)) AS span_id,
    if(good, ParentSpanId, '') AS parent_span_id,
    toString(ServiceName) AS service,
    if(paired, said['pair.user_id'], '') AS user_id,
    if(paired, said['pair.character_id'], '') AS character_id,
    kept['turn_id'] AS turn_id,
    if(good, meant_kind, 'loss') AS kind,
    if(kind = 'decision' AND kept['art'] = '', 'switch', kept['art']) AS art,
    if(kept['node'] = '', kept['step'], kept['node']) AS node,
    if(kept['step'] = '' AND meant_kind != 'model', kept['node'], kept['step']) AS step,
    toUInt32OrZero(kept['round']) AS round,
    if(kept['side'] = '', 'agent', kept['side']) AS side,
    multiIf(
        NOT good, '',
        kept['outcome'] != '', kept['outcome'],
        failed OR art = 'fehler' OR status = 'failed', 'failed',
        kind != 'decision', '',
        choice != '{}' OR empty(unchosen), 'decided',
        has(mapValues(unchosen), 'fallback'), 'fallback',
        'idle'
    ) AS outcome,
    -- The Collector has made text of each value. One that reads exactly as a number, a flag or a list is one again.
    concat('{', arrayStringConcat(arrayMap(
        entry -> concat(toJSONString(substring(entry.1, 8)), ':', if(
            JSONType(entry.2) = 'Array'
                OR (JSONType(entry.2) IN ('Int64', 'UInt64', 'Double', 'Bool') AND JSONExtractRaw(entry.2) = entry.2),
            entry.2,
            toJSONString(entry.2)
        )),
        arrayFilter(entry -> startsWith(entry.1, 'choice.') AND entry.2 != '', CAST(kept, 'Array(Tuple(String, String))'))
    ), ','), '}') AS choice,
    mapApply((key, why) -> (substring(key, 10), why), mapFilter((key, why) -> startsWith(key, 'unchosen.'), kept)) AS unchosen,
    mapApply(
        (key, list) -> (substring(key, 9), if(JSONType(list) = 'Array', JSONExtract(list, 'Array(String)'), [list])),
        mapFilter((key, list) -> startsWith(key, 'offered.'), kept)
    ) AS offered,
    -- A status message may quote chat text, so only the error's type stands in for a reason.
    if(failed AND kept['reason'] = '', error_type, kept['reason']) AS reason,
    if(isFinite(toFloat64OrNull(kept['confidence']) AS stated), stated, NULL) AS confidence,
    mapApply((key, text) -> (substring(key, 7), text), mapFilter((key, text) -> startsWith(key, 'label.'), kept)) AS labels,
    kept['profile'] AS profile,
    if(good, kept['source'], 'refused') AS source,
    if(kept['content'] = '' OR isValidJSON(kept['content']), kept['content'], toJSONString(kept['content'])) AS content,
    if(good, toUInt32OrNull(SpanAttributes['gen_ai.usage.input_tokens']), NULL) AS input_tokens,
    if(good, toUInt32OrNull(SpanAttributes['gen_ai.usage.output_tokens']), NULL) AS output_tokens,
    kept['closes_turn'] = 'true' AS closes_turn,
    toUInt32OrZero(kept['cut']) AS cut,
    if(good, toUInt32OrZero(kept['lost']), 1) AS lost,
    if(kept['origin'] = '', 'span', kept['origin']) AS origin,
    kept['entry_key'] AS entry_key,
    kept['conversation_id'] AS conversation_id,
    kept['agent'] AS agent,
    if(good AND SpanAttributes['error.type'] != '_OTHER', toValidUTF8(SpanAttributes['error.type']), '') AS error_type,
    kept['call_id'] AS call_id,
    kept['status'] AS status,
    if(good AND paired AND kept['id_source'] != 'thread', 'user', kept['id_source']) AS id_source,
    kept['evidence'] AS evidence,
    arrayFilter(
        subject -> subject != '',
        if(JSONType(kept['about']) = 'Array', JSONExtract(kept['about'], 'Array(String)'), [kept['about']])
    ) AS about,
    if(good, toValidUTF8(SpanAttributes['gen_ai.provider.name']), '') AS provider,
    if(good, toUInt32OrNull(SpanAttributes['gen_ai.usage.cache_read.input_tokens']), NULL) AS cached_tokens
FROM
(
    SELECT
        Duration, TraceId, SpanId, ParentSpanId, ServiceName, SpanAttributes,
        mapApply(
            (key, value) -> (toValidUTF8(substring(key, 10)), toValidUTF8(value)),
            mapFilter((key, value) -> startsWith(key, 'novaberg.'), CAST(SpanAttributes, 'Map(String, String)'))
        ) AS said,
        toUnixTimestamp64Nano(Timestamp) AS start_ns,
        start_ns > 0 AND Timestamp < toDateTime64(${latest}, 9, 'UTC') AS timed,
        said['pair.user_id'] != '' AND said['pair.character_id'] != '' AS paired,
        StatusCode IN ('Error', 'STATUS_CODE_ERROR') AS failed,
        multiIf(
            said['kind'] != '', said['kind'],
            said['art'] IN ('', 'switch') OR said['outcome'] != '' OR mapContainsKeyLike(said, 'choice.%'), 'decision',
            'log'
        ) AS meant_kind,
        timed AND Duration < 4e18
            AND match(TraceId, '^[0-9a-fA-F]{32}$') AND match(SpanId, '^[0-9a-fA-F]{16}$')
            AND (paired OR (said['pair.user_id'] = '' AND said['pair.character_id'] = '' AND said['art'] != 'turn_roh'))
            AND (said['node'] != '' OR meant_kind NOT IN ('decision', 'log'))
            AND meant_kind IN ('decision', 'log', 'turn', 'run', 'tool', 'model', 'score', 'search', 'loss')
            AND said['status'] IN ('', 'ok', 'failed', 'waiting', 'not_run', 'unknown')
            AND arrayAll((key, why) -> NOT startsWith(key, 'unchosen.') OR why IN ('idle', 'fallback', 'copy'), mapKeys(said), mapValues(said))
            AND said['evidence'] IN ('', 'declared', 'observed', 'reported')
            AND said['side'] IN ('', 'agent', 'user')
            AND said['outcome'] IN ('', 'decided', 'idle', 'fallback', 'failed', 'interrupted')
            AND said['art'] IN (
                '', 'eingang', 'prompt', 'berechnung', 'switch', 'db_write', 'db_read', 'ausgabe', 'fehler',
                'bemerkung', 'token', 'span_start', 'span_end', 'turn_roh'
            ) AS good,
        mapFilter((key, value) -> good, said) AS kept,
        -- The same for a span that is delivered again.
        hex(sipHash128(TraceId, SpanId, start_ns, said)) AS fingerprint
    FROM otel_traces
    WHERE notEmpty(said)
)
