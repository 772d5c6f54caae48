"""The SQL views and `judge` give the same results, on a seeded random history."""

import json
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from otel_novaberg import Dimension, Node, Pair, Profile, TurnPath, connect
from otel_novaberg.store import events, profiles
from otel_novaberg.turns import coverage, listing
from otel_novaberg.turns.coverage import is_listed
from otel_novaberg.turns.dominance import dominance, repertoire
from otel_novaberg.turns.judge import dimension_values
from otel_novaberg.turns.reader import TurnReader

ADA, NOBODY = Pair("ada", "nova"), Pair("", "")
ZONE = ZoneInfo("Pacific/Auckland")
TONES = ["warm", "plain", "direct", "playful"]
WITH_PATHS = Profile(
    name="paths",
    nodes={"listen": Node(), "reply": Node(), "judge": Node(), "fix": Node(), "tidy": Node(coverage=False)},
    paths={
        "plain": TurnPath(nodes=["listen", "reply", "judge"]),
        "fixed": TurnPath(nodes=["reply", "judge", "fix"], when=["fix", "judge.verdict=bad"]),
        "tooled": TurnPath(nodes=["listen", "reply"], when=["reply.tools"]),
    },
    dimensions={
        "tone": Dimension(values=TONES),
        "verdict": Dimension(values=["good", "bad"], per_turn="first"),
        "tools": Dimension(values=["a", "b", "c"], per_turn="all"),
    },
)
PATIENT = Profile(
    name="patient",
    turn_timeout_seconds=20 * 86_400,
    nodes={"reply": Node(), "listen": Node()},
    dimensions={"tone": Dimension(values=TONES[::-1], per_turn="first")},
)
PROFILES = [WITH_PATHS, PATIENT, Profile(name="bare")]


def random_rows(dice, number, now):
    """The rows of one turn. Some come at the same moment, and some days late."""
    at = now - timedelta(hours=dice.randint(2, 1400), minutes=30)
    pair = dice.choices([ADA, Pair("ada", "vega"), NOBODY], [8, 1, 1])[0]
    fingerprint = dice.choices([*(profile.fingerprint for profile in PROFILES), "unknown"], [8, 2, 1, 1])[0]
    choices = {
        "listen": lambda: {"tone": dice.choice(TONES)},
        "reply": lambda: dice.choice([{"tone": dice.choice([*TONES[:3], "shrill"])}, {"tools": dice.sample("abc", 2)}]),
        "judge": lambda: {"verdict": dice.choice(["good", "good", "bad"])},
        "fix": lambda: {"tone": dice.choice(TONES), "user.tone": dice.choice(TONES)},
        "tidy": dict,
    }
    only_turn_roh = dice.random() < 0.15
    for node in dice.choices(list(choices), [3, 5, 3, 1, 3], k=dice.randint(1, 7)):
        at = min(
            at + timedelta(seconds=dice.choices([0, 1, 4000, 260_000], [3, 12, 2, 1])[0]), now - timedelta(hours=1)
        )
        row = {"time_ns": int(at.timestamp()) * 10**9, "trace_id": f"{number:032x}", "turn_id": f"t-{number}"}
        row |= {"span_id": f"{dice.getrandbits(64):016x}", "profile": fingerprint, "node": node, "step": node}
        row |= pair._asdict() | {"side": "user" if node == "listen" else "agent", "closes_turn": dice.random() < 0.2}
        art = "turn_roh" if only_turn_roh else dice.choices(["switch", "turn_roh", "ausgabe"], [8, 1, 1])[0]
        outcome = dice.choices(["decided", "idle", "fallback", "failed", "interrupted"], [14, 2, 2, 1, 1])[0]
        chosen = choices[node]()
        row |= {"unchosen": dict.fromkeys(chosen, outcome)} if outcome in ("idle", "fallback") else {"choice": chosen}
        kind = "log" if art != "switch" else dice.choices(["decision", "tool"], [12, 1])[0]
        yield row | {"kind": kind, "art": art, "outcome": "failed" if kind == "tool" else outcome}


@pytest.fixture(scope="module")
def store(engine):
    dice, now = random.Random(1), datetime.now(UTC)
    rows = [row for number in range(220) for row in random_rows(dice, number, now)]
    rows += dice.sample(rows, len(rows) // 4)  # delivered twice
    dice.shuffle(rows)
    with engine.empty_store() as address, connect(address, WITH_PATHS) as log:
        assert log.flush(60)
        store = log.runtime.store
        for profile in dice.sample(PROFILES, len(PROFILES)):
            profiles.register(store, profile.definition)
        cutoff_us = int((now - timedelta(days=30)).timestamp()) * 10**6
        events.revise(store, "retention", "forensic", {"days": 365, "cutoff_us": cutoff_us}, now)
        for start in range(3):
            store.insert_rows("\n".join(map(json.dumps, rows[start::3])).encode())
        yield store


@pytest.fixture(params=["whole log", "three weeks"])
def reader(request, store):
    now = datetime.now(UTC)
    weeks = {"since": now - timedelta(days=36), "until": now - timedelta(days=15)}
    return TurnReader.open(store, ADA, **(weeks if request.param == "three weeks" else {}))


def view(store, name, pair=ADA, order="time DESC, turn_id DESC"):
    where = "user_id = {user_id:String} AND character_id = {character_id:String}"
    return store.connection.rows(f"SELECT * FROM {name} WHERE {where} ORDER BY {order}", pair._asdict())


def panel(reader, name, **parameters):
    return reader.query(f"panels/{name}", zone=ZONE.key, **parameters)


def shared(rows, others):
    """Both lists, with only the columns that both have."""
    names = rows[0].keys() & others[0].keys()
    assert len(names) > 2
    return [[{name: row[name] for name in names} for row in side] for side in (rows, others)]


@pytest.mark.parametrize("pair", [ADA, NOBODY], ids=["a pair", "no pair"])
def test_each_turn_gets_the_same_verdict(store, pair):
    names = ("conversation", "path", "open", "expired", "nodes", "expected", "missing")

    turns = TurnReader.open(store, pair).newest(1000)

    assert [(turn.turn_id, turn.time, *(getattr(turn.verdict, name) for name in names)) for turn in turns] == [
        (row["turn_id"], row["time"], *(row[name] for name in names)) for row in view(store, "turns", pair)
    ]


def test_the_history_holds_every_kind_of_turn(store):
    verdicts = [turn.verdict for turn in TurnReader.open(store, ADA).newest(1000)]

    assert {turn.status(node) for turn in verdicts for node in turn.nodes} == set(coverage.STATUSES)
    assert {turn.path for turn in verdicts} >= {None, "default", "plain", "fixed", "fixed+tooled"}
    assert any(turn.expired for turn in verdicts)


def test_each_turn_gives_the_same_values(store):
    reader = TurnReader.open(store, ADA)
    turns = [turn for turn in reader.newest(1000) if turn.verdict.conversation]

    judged = {
        (turn.turn_id, *place): (list(value.chosen), value.unchosen or None)
        for turn, choices in zip(turns, reader.choices(turns), strict=True)
        for place, value in dimension_values(choices, turn.verdict.profile).items()
    }

    assert judged == {
        (row["turn_id"], row["dimension"], row["side"]): (row["chosen"], row["unchosen"])
        for row in view(store, "turn_values")
        if row["chosen"] or row["unchosen"]
    }


def test_coverage_and_paths_agree(reader):
    groups = replace(reader, zone=ZONE.key).groups()
    found = coverage.coverage(groups)

    viewed = [row | dict.fromkeys(coverage.STATUSES, 0) | row["statuses"] for row in panel(reader, "coverage")]
    ours, theirs = shared([found | {"node": None}, *found["nodes"]], viewed)
    assert ours == theirs
    assert coverage.paths(groups) == panel(reader, "paths")
    assert coverage.turn_counts(groups).items() <= panel(reader, "turn_counts")[0].items()
    figures = ("expected", "recorded", "missing", "pending")
    assert {place: [cell[name] for name in figures] for place, cell in coverage.coverage_by_day(groups).items()} == {
        (row["node"], row["day"].astimezone(ZONE).date()): [row[name] for name in figures]
        for row in panel(reader, "coverage_by_day")
    }


@pytest.mark.parametrize(
    ("offset", "path", "troubled"), [(0, "", False), (0, "fixed", False), (2, "", False), (2, "", True)]
)
def test_a_page_of_turns_agrees(reader, offset, path, troubled):
    _, turns, total = listing.turn_page(
        reader, 40, offset, is_wanted=lambda turn: is_listed(turn) and path in ("", turn.path), troubled=troubled
    )

    viewed = panel(reader, "turns", limit=40, offset=offset, path=path, troubled=troubled)
    ours, theirs = shared(listing.with_troubles(reader, turns), viewed)
    # For a failed call that lies outside its turn, the page looks around the listed turns, and Grafana in the period.
    calls = reader.store.connection.rows("SELECT turn_id, time FROM raw_spans WHERE kind = 'tool'")
    apart = {
        turn.turn_id
        for turn in turns
        for call in calls
        if call["turn_id"] == turn.turn_id and not turn.time <= call["time"] <= min(turn.ended, reader.until)
    }

    def comparable(rows):
        return [row | {"failed": None if row["turn_id"] in apart else sorted(row["failed"])} for row in rows]

    assert comparable(ours) == comparable(theirs)
    assert total == viewed[0]["all_turns"]


def test_dominance_agrees(store):
    viewed = view(store, "dominance", order="position")

    found = dominance(store, ADA)

    assert found == [{name: row[name] for name in ours} for row, ours in zip(viewed, found, strict=True)]


def test_the_moving_window_agrees(reader):
    found = repertoire(reader.store, ADA, reader.since, reader.until, {})

    viewed = panel(reader, "dominance_trend", dimension="")
    assert found.trends.keys() == WITH_PATHS.dimensions.keys()
    for name, trend in found.trends.items():
        ours, theirs = shared(trend, [row for row in viewed if row["dimension"] == name])
        assert ours == theirs
