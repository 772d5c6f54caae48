-- What came of a call. Row format 1 has no status: its span of a tool ended well, failed, or was cut off.
multiIf(status != '', status, outcome = '', 'ok', outcome = 'failed', 'failed', 'unknown')
