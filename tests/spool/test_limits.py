"""The default limits of a record and of the spool, in a process whose memory and CPU time are capped."""

import json
import os
import sys

import pytest

from otel_novaberg.model.limits import KIB, MIB
from otel_novaberg.spool.segments import SEGMENT_SUFFIX, backlog_bytes, segments_in
from tests.spool.support import agent, finished, location_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is reckoned from /proc")

# From here on, the process gets 48 MiB more and 30 CPU seconds. Its shipper has ended, so the spool keeps each row.
CAP = """
        import resource
        shipper = log.runtime.shipper._thread
        log.close()
        shipper and shipper.join()
        used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + (48 << 20),) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
"""


def test_a_record_at_each_limit_is_whole_and_one_far_past_it_is_cut_and_keeps_its_choice(store, sql):
    code = f"""
        from functools import reduce
        from otel_novaberg import UsageError
        def nested(depth, width=1):
            return reduce(lambda inner, _: [inner] * width, range(depth), 0)
        huge = "ü" * 100_000_000
        cases = {{
            "text": ("switch", "x" * 65_000, huge),
            "turn_roh": ("turn_roh", "x" * 1_048_000, huge),
            "depth": ("switch", nested(32), nested(100_000)),
            "width": ("switch", nested(10, 2), nested(30, 30)),
            "length": ("switch", range(5_000), range(10**15)),
        }}
        {CAP}
        for name, (art, *contents) in cases.items():
            for past, content in enumerate(contents):
                log.decision(name, {{"past": past}}, art=art, content=content, turn_id="t" * 256, pair=("u" * 256, "c"))
        for ids in ({{"turn_id": "t" * 257}}, {{"turn_id": huge[:10**6]}}, {{"pair": ("u" * 257, "c")}}):
            try:
                log.decision("long id", **ids)
            except UsageError as error:
                print(error)
    """

    out, err = finished(agent(code, store))

    assert (err, [len(line) < 200 and "256" in line for line in out.splitlines()]) == ("", [True] * 3)
    rows = sql("SELECT node, choice['past'] AS past, cut > 0 AS cut, length(content) AS size FROM records")
    assert sorted((found["past"], found["cut"]) for found in rows) == [("0", 0)] * 5 + [("1", 1)] * 5
    assert all(found["size"] < (MIB if found["node"] == "turn_roh" else 64 * KIB) + 100 for found in rows)
    assert sql("SELECT cause, sum(records) AS n FROM losses GROUP BY cause") == [{"cause": "cut", "n": 5}]


def test_the_spool_stops_at_a_gibibyte_and_counts_the_rest(store):
    spool = location_of(store).spool
    code = f"""
        {CAP}
        print(flush=True)
        input()
        log.runtime.shipper.spool.measure()  # as it does at each pass
        for number in range(200):
            log.decision("n", {{"number": number}}, reason="x" * 60_000, turn_id="t")
    """
    process = agent(code, store)
    process.stdout.readline()
    # Files of holes stand for a backlog of 1,020 MiB.
    holes = [spool / f"{number:016x}-0{SEGMENT_SUFFIX}" for number in range(255)]
    for path in holes:
        path.touch()
        os.truncate(path, 4 * MIB)
    process.stdin.write("\n")

    _, err = finished(process)

    rows = [json.loads(line) for path in segments_in(spool)[len(holes) :] for line in path.read_bytes().splitlines()]
    kept = sum(found["kind"] == "decision" for found in rows)
    assert abs(backlog_bytes(spool) - 1024 * MIB) < 64 * KIB
    assert kept + sum(found.get("lost", 0) for found in rows) == 200
    assert err.count("spool is full") == 1
