-- Why a row failed. A log entry has no reason, so the texts among its fields stand for one.
multiIf(
    reason != '', reason, error_type != '' OR kind != 'log', error_type,
    arrayStringConcat(extractAll(leftUTF8(content, 1000), '": ?"((?:[^"\\\\]|\\\\.)+)"'), ', ')
)
