-- Carries a Collector's spans into intake, in row format 3. A bad span becomes a loss, so that its batch passes.
-- Our library masks secrets before it sends. What any other sender says is masked here.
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
    if(good AND stated_type != '_OTHER', stated_type, '') AS error_type,
    kept['call_id'] AS call_id,
    kept['status'] AS status,
    if(good AND paired AND kept['id_source'] != 'thread', 'user', kept['id_source']) AS id_source,
    kept['evidence'] AS evidence,
    arrayFilter(
        subject -> subject != '',
        if(JSONType(kept['about']) = 'Array', JSONExtract(kept['about'], 'Array(String)'), [kept['about']])
    ) AS about,
    if(good, toValidUTF8(SpanAttributes['gen_ai.provider.name']), '') AS provider,
    if(good, toUInt32OrNull(SpanAttributes['gen_ai.usage.cache_read.input_tokens']), NULL) AS cached_tokens,
    if(good, toUInt32OrNull(SpanAttributes['gen_ai.usage.cache_creation.input_tokens']), NULL) AS cache_write_tokens
FROM
(
    SELECT
        Duration, TraceId, SpanId, ParentSpanId, ServiceName, SpanAttributes,
        said,
        -- Another sender's error type may be a sentence, so only a name is let in, without its package.
        if(
            is_ours,
            toValidUTF8(SpanAttributes['error.type']),
            extract(SpanAttributes['error.type'], $re$^(?:[\w-]+\.)*([A-Za-z_][\w-]{0,79})\z$re$)
        ) AS stated_type,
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
    FROM
    (
        -- These patterns follow those of `support/masking.py`. RE2 cannot look around, so they mask somewhat more.
        -- The groups of a pattern are the parts that stay.
        WITH
            concat(
                $re$(?:pass(?:word|wd|wort|phrase|code)s?|kennwort|pwd|psk|secrets?|token|authorization|cookies?$re$,
                $re$|credentials?|[_-](?:pass|pw|auth|pat|dsn)|(?:api|app|access|account|admin|auth|client|consumer$re$,
                $re$|deploy|encryption|functions?|licen[cs]e|master|private|role|secret|service|session|shared|signing$re$,
                $re$|subscription|write)[ _.-]?keys?)$re$
            ) AS secret_name,
            $re$(?s)-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]*-----|\z)$re$ AS private_key,
            $re$(://[^\s/:@]*:)(?:\d*[^\s\d/?#]\S*|\d+)@|(://)[\w-]{20,}@$re$ AS login_in_a_url,
            concat(
                '(?i)((?:', secret_name, $re$|\b(?:pin|puk|cvv))\\?["']?\]?[ \t]*[:=]>?[ \t]*)$re$,
                $re$(?:(")(?:[^"\\]|\\.)*|(\\")(?:[^"\\]|\\[^"])*|(')[^'\n]*|\[[^\]]*\]|\{[^}]*\}$re$,
                $re$|(?:bearer|basic|token|bot|digest|ssws|oauth|splunk|[\w-]*key) +[^\s"]+$re$,
                $re$|(?:[\w.-]+=[^\s;"]*; ?)*[^\s,;&"]+)$re$
            ) AS assigned,
            concat(
                $re$(?i)(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|\.webhook\.office\.com/|;jsessionid=$re$,
                $re$|[?&](?:key|sig|(?:x-amz-|x-goog-)?signature|auth|appid|code|pass|pw)=|-pass(?:in|out) pass:$re$,
                $re$|<(?:\w+:)?(?:password|secret|token|api_?key)>|(?: -u| --user)[ =]["']?[^\s:"']+:|\bsqlplus \w+/$re$,
                $re$|(?:--(?:[a-z]+-)*(?:pass(?:word|wd|phrase)?|token|secret|api-?key)[ =]|\brequirepass $re$,
                $re$|\b(?:mysql\w*|sshpass|docker login|mongo\w*)\b.*? -p ?|\bredis-cli\b.*? -a )["']?$re$,
                $re$|\blogin \S+ password |\b(?:wandb|huggingface-cli|vault|cargo) login (?:--[a-z-]+ )?)[^\s"'<]{4,}$re$,
                $re$|(\bbearer +)[\w.~+/=-]{12,}|(\b(?:pin|(?:verification|one-time|login) code(?: is)?) )\d{4,}$re$,
                '|(', secret_name, $re$ (?:is|ist|lautet):? )[^\s"]*[\d_#$%&*+@][^\s"]*$re$,
                '|(', secret_name, $re$ [„"']?)[\w+/=:-]{24,}$re$,
                $re$|((?:identified by|password|passwort) \\?["'])[^"'\n\\]+|($re$, secret_name, $re$', ?')[^']{6,}$re$,
                $re$|((?:pass(?:word|wort)|kennwort) )(?:[^\s"]*\d[^\s"]{4,}|[^\s"]{4,}\d[^\s"]*)$re$
            ) AS announced,
            concat(
                '(?i)((?:', secret_name, $re$|keys?|schl(?:ü|ue)ssel|\b(?:auth|pass|pw|sig|signature|sid|jwt|sas|code)$re$,
                $re$|sess(?:ion)?id|session|/reset(?:-password)?)(?:s?[_-]?(?:base|value|id|data|string)| ?\d)?$re$,
                $re$[\s\\"'`„\[\]:=>,/]{1,6})[\w+/=.~%:-]*$re$,
                $re$(?:\d[a-z\d+]{12}|[a-z\d+]{6}\d[a-z\d+]{6}|[a-z\d+]{12}\d)[\w+/=.~%:-]*$re$
            ) AS random_after_a_name,
            concat(
                $re$(\b|_)(?:[sr]k[-_]|gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|ft|cbt|oas|imt|agent|soat|ffct)-$re$,
                $re$|gl(?:c|sa)_|xox[a-z][-.]|xapp-|hf_|api_org_|AIza|ya29\.|GOCSPX-|gsk_|xai-|pplx-|r8_|nvapi-|fw_|csk-$re$,
                $re$|tvly-|pcsk_|lsv2_|tgp_v1_|jina_|pa-\w{24}|dapi[0-9a-f]{16}|do[opr]_v1_|dp\.(?:pt|st|ct|sa)\.$re$,
                $re$|dckr_pat_|npm_|pypi-|rubygems_|ntn_|secret_[A-Za-z0-9]{16}|lin_api_|ATATT|PMAK-|SG\.|xkeysib-$re$,
                $re$|whsec_|shp(?:at|ca|pa|ss)_|sq0[a-z]{3}-|EAA|sntry[su]_|sbp_|sb_secret_|hv[sbr]\.|ops_|pul-|pnu_$re$,
                $re$|pscale_|fo1_|fm[12][ar]?_|HRKU-|NRAK-|AKCp|ABSK|LTAI|AGE-SECRET-KEY-|sha256~|tskey-|figd_|nfp_|phx_$re$,
                $re$|sgp_|sq[apu]_|oy2\w{27}|dt0c01\.|key-[0-9a-f]{16}|re_\w{8}_|SK[0-9a-f]{16}|pat\w{14}\.$re$,
                $re$|pat-[a-z]{2}\d-|1//0|sl\.[\w-]{44}|AKIA|ASIA|ABIA|ACCA|eyJ)[\w.+/=-]{16,}$re$,
                $re$|\b[0-9a-f]{32}-us\d\d?\b|\d{8,10}:AA[\w-]{30,}|[\w.~]{3}\dQ~[\w.~-]{31,}$re$
            ) AS known_shape
        SELECT
            Timestamp, Duration, TraceId, SpanId, ParentSpanId, ServiceName, SpanAttributes, StatusCode,
            ScopeName = 'otel_novaberg' AS is_ours,
            mapApply(
                (key, value) -> (toValidUTF8(substring(key, 10)), toValidUTF8(multiIf(
                    -- Ids are never masked.
                    is_ours OR NOT match(key, $re$^novaberg\.(?:(?:reason|content|source|about)\z|(?:choice|offered|label)\.)$re$),
                    value,
                    -- `token: 57` is a count, `password: 1234` is not.
                    match(key, concat('(?i)', secret_name, '$')) AND value NOT IN ('', 'true', 'false')
                        AND NOT (key ILIKE '%token' AND match(value, '^[0-9]+$')),
                    '[masked]',
                    replaceRegexpAll(replaceRegexpAll(replaceRegexpAll(replaceRegexpAll(replaceRegexpAll(replaceRegexpAll(
                        toValidUTF8(value),
                        private_key, '[masked]'),
                        login_in_a_url, '\\1\\2[masked]@'),
                        assigned, '\\1\\2\\3\\4[masked]'),
                        announced, '\\1\\2\\3\\4\\5\\6\\7\\8[masked]'),
                        random_after_a_name, '\\1[masked]'),
                        known_shape, '\\1[masked]')
                ))),
                mapFilter((key, value) -> startsWith(key, 'novaberg.'), CAST(SpanAttributes, 'Map(String, String)'))
            ) AS said
        FROM otel_traces
    )
    WHERE notEmpty(said)
)
