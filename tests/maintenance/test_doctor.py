"""Each of `doctor`'s checks finds its fault, says what to do, and is quiet without it."""

import json
import time
from typing import TypedDict

import pytest
from langgraph.graph import END, START, StateGraph

from otel_novaberg.maintenance.doctor import _MARKER_VARIABLES, Status, check_volume
from otel_novaberg.spool.otlp_shipper import OTLP_FOLDER
from otel_novaberg.spool.segments import SEGMENT_SUFFIX, segments_in
from tests.spool.support import PATIENCE, leave_segment, location_of, row

PROFILE = """
name = "support"
pair = ["customer", "bot"]
[nodes.listen]
[nodes.reply]
aliases = ["answer"]
choice = { tone = "reply.tone" }
[paths]
default = ["listen", "reply"]
"""


class State(TypedDict, total=False):
    customer: str
    bot: str
    reply: dict


@pytest.fixture
def converse(open_log, tmp_path):
    (tmp_path / "support.toml").write_text(PROFILE)

    def run(first_node="listen", key="tone", customer="ada"):
        builder = StateGraph(State)
        builder.add_node(first_node, lambda state: {"bot": "bot"})
        builder.add_node("answer", lambda state: {"reply": {key: "warm"}})
        for edge in ((START, first_node), (first_node, "answer"), ("answer", END)):
            builder.add_edge(*edge)
        log = open_log(tmp_path / "support.toml")
        graph = log.instrument(builder.compile())
        for _ in range(3):
            graph.invoke({"bot": "bot"} | ({"customer": customer} if customer else {}))
        assert log.flush(PATIENCE)

    return run


@pytest.fixture
def doctor(cli):
    """Returns the checks that are not ok. Whether the tests run in a container is not their matter."""

    def findings(*arguments):
        ran = cli("doctor", "--json", *arguments)
        told = json.loads(ran.out)
        checks = {check["check"]: check for check in told["checks"] if check["check"] != "volume"}
        assert ran.code == (not told["ok"]) == any(check["status"] == "problem" for check in checks.values())
        assert all(check["advice"] for check in checks.values() if check["status"] in ("problem", "warning"))
        return {
            name: f"{check['status']}: {check['found']} {check['advice']}"
            for name, check in checks.items()
            if check["status"] not in ("ok", "skipped")
        }

    return findings


def test_a_healthy_store_has_no_finding(converse, doctor, cli):
    converse()

    assert doctor() == {}
    assert cli("doctor").out.endswith("No problem.\n")


@pytest.mark.parametrize(
    ("change", "check", "said"),
    [
        ({"first_node": "hear"}, "silent_nodes", "listen (0 of 3)"),
        ({"key": "mood"}, "profile_paths", "reply.tone (reply.tone; 0 of 3)"),
        ({"customer": None}, "pairs", "3 of the last 3 turns have no pair"),
    ],
)
def test_a_graph_that_has_moved_away_from_its_profile_is_found(converse, doctor, change, check, said):
    converse(**change)

    found = doctor()

    assert list(found) == [check]
    assert found[check].startswith("problem")
    assert said in found[check]


def test_a_mistyped_folder_is_named_and_not_made(doctor, tmp_path):
    found = doctor("--store", tmp_path / "typo")

    assert list(found) == ["store"]
    assert "There is no store at" in found["store"]
    assert not (tmp_path / "typo").exists()


@pytest.mark.parametrize(("mode", "checks"), [("down", ["store", "spool"]), ("full", ["spool"])])
def test_a_backlog_is_named_with_its_cause_and_shipped_once_the_store_works(flaky, doctor, sql, mode, checks):
    sql("SELECT 1")
    spool = location_of(flaky.address).spool
    leave_segment(spool, row(0))
    flaky.mode = mode

    found = doctor("--store", flaky.address)
    flaky.mode = "up"

    assert list(found) == checks
    assert f"0.2 KiB of at most 1,024 MiB wait in {spool}" in found["spool"]
    assert doctor("--store", flaky.address) == {}
    assert segments_in(spool) == []


@pytest.mark.parametrize(("seconds", "checks"), [(0, []), (600, ["spool"])])
def test_spans_that_have_long_waited_for_otlp_are_found(store, doctor, seconds, checks):
    folder = location_of(store).home / OTLP_FOLDER / "endpoint"
    folder.mkdir(parents=True)
    (folder / f"{time.time_ns() - seconds * 10**9:016x}-0{SEGMENT_SUFFIX}").write_bytes(row(0))

    assert list(doctor()) == checks


@pytest.mark.parametrize(
    ("flaw", "status", "advice"),
    [
        ({"round": "many"}, "problem", "set-aside"),
        ({"round": "many", "time_ns": time.time_ns() - 8 * 86_400 * 10**9}, "warning", "set-aside"),
        ({"cut": 1}, "warning", "NOVABERG_LIMITS__RECORD_BYTES"),
    ],
)
def test_a_recent_loss_is_a_problem_and_an_old_one_or_a_cut_a_warning(store, doctor, flaw, status, advice):
    leave_segment(location_of(store).spool, row(0, **flaw))

    found = doctor()["losses"]

    assert found.startswith(status)
    assert advice in found


def test_a_dropped_view_is_found_and_the_advice_mends_it(doctor, sql, log):
    assert log.flush(PATIENCE)
    log.runtime.store.connection.raw("DROP VIEW losses")
    try:
        found = doctor()
    finally:
        log.runtime.store.connection.raw("TRUNCATE TABLE schema_migrations")

    assert "lacks losses. Run TRUNCATE TABLE schema_migrations" in found["schema"]
    assert doctor() == {}


@pytest.mark.parametrize(
    ("container", "mount", "status"),
    [
        (False, "", Status.OK),
        (True, "", Status.WARNING),
        (True, r"/dev/sda1 /my\040data ext4 rw 0 0", Status.OK),
        (True, r"/dev/sda1 /my ext4 rw 0 0", Status.WARNING),
        (True, r"tmpfs /my\040data tmpfs rw 0 0", Status.WARNING),
    ],
)
def test_a_containers_store_must_lie_on_a_volume(tmp_path, monkeypatch, container, mount, status):
    for name in _MARKER_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/mounts").write_text(f"overlay / overlay rw 0 0\n{mount}")
    if container:
        (tmp_path / ".dockerenv").touch()

    assert check_volume(location_of("/my data/store"), tmp_path).status is status
