-- What `compare` looks at in a turn's rows. A feature is a kind, a key and a value, parted by tabs. One without a value
-- says that the turn could have shown that key.
max(addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000))) AS ended,
groupUniqArrayArrayIf(
    arrayFilter(feature -> feature != '', [
        if(kind IN ('tool', 'model') AND ${conditions/call_status} IN ('ok', 'failed'), concat('call\t', kind, '\t', step), ''),
        if(kind IN ('tool', 'model'), concat('call\t', kind), ''),
        if(status = 'not_run', concat('event\tnot_run\t', step), ''),
        if(outcome = 'failed' AND kind NOT IN ('run', 'turn'), concat('event\tfailure\t', ${conditions/failed_name}), ''),
        if(outcome = 'failed', 'event\tfailure\t*', ''),
        if(outcome = 'fallback', concat('event\tfallback\t', node), '')
    ]),
    kind IN ('tool', 'model') OR outcome IN ('failed', 'fallback')
) AS happenings,
max(kind = 'decision') AS has_decisions,
-- Model calls have the tokens that their nodes have too. A row that came twice counts once.
groupUniqArrayIf((kind = 'model', span_id, ifNull(input_tokens, 0) + ifNull(output_tokens, 0)), input_tokens IS NOT NULL OR output_tokens IS NOT NULL) AS usage
