"""Asks the companion's questions of whichever release is on the path, and prints each answer as JSON."""

import json
import sys
import tempfile

from benchmarks.questions import companion
from otel_novaberg import connect
from otel_novaberg.search.searcher import Searcher

with (
    tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    connect(folder, "novaberg", timezone=companion.ZONE.key, retention_days=36_500) as log,
):
    companion.record(log, companion.PAIR, companion.simulate(1, "a"))
    log.flush(60)
    searcher = Searcher(log.runtime, clock=lambda: companion.NOW)
    for question in json.load(sys.stdin):
        answer = searcher.search(question, companion.PAIR)
        print(json.dumps(answer.as_dict()))
