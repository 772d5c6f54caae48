-- A row's trace id and span id, and the start of its pair's hash.
concat(hex(trace_id), leftPad(hex(span_id), 16, '0'), left(hex(SHA256(concat(hex(user_id), ':', hex(character_id)))), 16))
