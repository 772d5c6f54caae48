-- A stretch of simulated turns, spread evenly over a year. Each takes a pattern's nodes and choices, with ids, times
-- and text of its own. Words are drawn from 30,000 made-up ones, the frequent ones far more often than the rest.
INSERT INTO raw_spans
WITH
    cityHash64(number, position) AS luck,
    arrayStringConcat(arrayMap(
        word -> arrayStringConcat(arrayMap(
            part -> concat(
                ['b', 'd', 'f', 'g', 'h', 'k', 'l', 'm', 'n', 'r', 's', 'sch', 't', 'w'][1 + cityHash64(word, part) % 14],
                ['a', 'e', 'ei', 'i', 'o', 'u', 'ä', 'en', 'er'][1 + cityHash64(part, word) % 9]
            ),
            range(1 + length(toString(word)) DIV 2 + word % 2)
        )),
        arrayMap(
            place -> toUInt32(pow(30000, cityHash64(luck, place) / 0xFFFFFFFFFFFFFFFF)),
            range(if(reason != '', 6 + luck % 12, if(content != '', 20 + luck % 60, 0)))
        )
    ), ' ') AS words
SELECT
    addMicroseconds({start:DateTime64(6, 'UTC')}, number * {gap_us:UInt64} + position * 400000 + luck % 300000),
    if(duration_ns IS NULL, NULL, luck % 3000000000),
    sipHash128(number, 'trace'), luck, if(parent_span_id = 0, 0, cityHash64(number, parent_span_id)),
    service, concat('user-', toString(cityHash64(number) % {pairs:UInt32})), character_id,
    lower(hex(sipHash128(number))),
    kind, art, node, step, round, side, outcome, choice, json_keys, unchosen, offered,
    if(reason = '', '', words), confidence, map(), profile, source,
    if(content = '', '', concat('{"text":"', words, '"}')),
    input_tokens + luck % 900, output_tokens + luck % 200, closes_turn, cut, lost, origin, entry_key,
    conversation_id, agent, error_type, if(call_id = '', '', hex(luck)), status, id_source,
    evidence, about, provider, cached_tokens, cache_write_tokens
FROM numbers({first:UInt64}, {turns:UInt64}) AS turn
JOIN templates ON template = cityHash64(number, 'template') % {templates:UInt32}
