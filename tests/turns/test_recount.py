"""The views against a plain Python recount, on a seeded random history."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from otel_novaberg import Dimension, Node, Pair, Profile, TurnPath, connect
from otel_novaberg.turns.coverage import STATUSES, coverage_of
from otel_novaberg.turns.dominance import dominance

PAIRS = [Pair("ada", "nova"), Pair("ada", "vega"), Pair("o'brien\\", "nova")]
TONES = ["warm", "plain", "direct", "playful"]
PROFILE = Profile(
    name="random",
    nodes={name: Node() for name in ("listen", "reply", "judge", "fix")},
    paths={
        "plain": TurnPath(nodes=["listen", "reply", "judge"]),
        "fixed": TurnPath(nodes=["listen", "reply", "judge", "fix"], when=["fix", "judge.verdict=bad"]),
    },
    dimensions={
        "tone": Dimension(values=TONES),
        "verdict": Dimension(values=["good", "bad"], per_turn="first"),
        "tools": Dimension(values=["a", "b", "c"], per_turn="all"),
    },
)


@dataclass
class Said:
    node: str
    key: str
    value: object = None
    side: str = "agent"
    why_not: str | None = None


@dataclass
class Turn:
    turn_id: str
    pair: Pair
    at: datetime
    said: list = field(default_factory=list)

    def values(self, key, side):
        real = [said.value for said in self.said if (said.key, said.side) == (key, side) and not said.why_not]
        if key == "tools":
            return {item for value in real for item in value}
        return set(real[:1] if key == "verdict" else real[-1:])

    def status(self, node):
        runs = [said.why_not or "decided" for said in self.said if said.node == node]
        if runs:
            return max(runs, key=["idle", "decided", "fallback"].index)
        needed = node != "fix" or any(said.value == "bad" and not said.why_not for said in self.said)
        return "missing" if needed else "not_on_path"


def random_turn(dice, number, now):
    turn = Turn(f"t-{number % 70}-{number // 70}", dice.choice(PAIRS), now - timedelta(hours=dice.uniform(1, 2000)))
    options = [
        lambda: Said("listen", "tone", dice.choice(TONES), side="user"),
        lambda: Said("reply", "tone", dice.choices([*TONES[:3], "shrill"], [6, 3, 1, 1])[0]),
        lambda: Said("reply", "tools", dice.choices("ab", k=dice.randint(1, 3))),
        lambda: Said("judge", "verdict", dice.choice(["good", "good", "bad"])),
        lambda: Said("fix", "tone", dice.choice(TONES[:3])),
    ]
    for make in dice.choices(options, [3, 4, 2, 3, 1], k=dice.randint(1, 7)):
        turn.said.append(make())
        turn.said[-1].why_not = dice.choices([None, "idle", "fallback"], [8, 1, 1])[0]
    return turn


@pytest.fixture(scope="module")
def history(engine):
    dice, now = random.Random(1), datetime.now(UTC)
    turns = [random_turn(dice, number, now) for number in range(210)]
    with engine.empty_store() as address, connect(address, PROFILE) as log:
        for turn in turns:
            with log.turn(turn.turn_id, turn.pair, at=turn.at):
                for said in turn.said:
                    choice, unchosen = ({}, {said.key: said.why_not}) if said.why_not else ({said.key: said.value}, {})
                    log.decision(said.node, choice, unchosen=unchosen, side=said.side)
        with log.turn("background", PAIRS[0]):
            log.decision("cleanup", {"tone": "playful"})
        assert log.flush(60)
        # Each row arrives a second time, as after a retry.
        log.runtime.store.connection.raw("INSERT INTO raw_spans SELECT * FROM raw_spans")
        yield log.runtime.store, sorted(turns, key=lambda turn: turn.at)


@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_coverage_agrees(history, pair):
    store, turns = history
    own = [turn for turn in turns if turn.pair == pair]

    coverage = coverage_of(store, pair)

    statuses = {node: Counter(turn.status(node) for turn in own) for node in PROFILE.nodes}
    total = sum(statuses.values(), Counter())
    recorded = total.total() - total["missing"] - total["not_on_path"]
    assert coverage["turns"] == len(own)
    assert coverage["coverage"] == pytest.approx(recorded / (recorded + total["missing"]))
    assert coverage["share_of_all"] == pytest.approx(recorded / total.total())
    assert {row["node"]: +Counter({s: row[s] for s in STATUSES}) for row in coverage["nodes"]} == statuses


@pytest.mark.parametrize(("pair", "window"), list(zip(PAIRS, [50, 7, 500], strict=True)), ids=str)
def test_dominance_agrees(history, pair, window):
    store, turns = history
    recent = [turn for turn in turns if turn.pair == pair][-window:]

    rows = dominance(store, pair, window)

    assert [row["dimension"] for row in rows] == list(PROFILE.dimensions)
    for row in rows:
        key, offered = row["dimension"], PROFILE.dimensions[row["dimension"]].values
        agent, user = (Counter(v for turn in recent for v in turn.values(key, side)) for side in ("agent", "user"))
        with_value = sum(bool(turn.values(key, "agent")) for turn in recent)
        assert (+Counter(row["agent_counts"]), +Counter(row["user_counts"])) == (agent, user)
        assert set(row["agent_counts"]) >= set(offered)
        assert (row["window_turns"], row["turns"]) == (len(recent), with_value)
        assert row["top_share"] == (pytest.approx(max(agent.values()) / with_value) if agent else None)
        assert row["never_used"] == [value for value in offered if agent and not agent[value]]
        assert row["outside_schema"] == sorted(set(agent) - set(offered))
        assert row["turns"] + sum(row["unchosen"].values()) + row["missing"] == len(recent)


def test_the_moving_window_agrees(history):
    store, turns = history
    own = [turn for turn in turns if turn.pair == PAIRS[0]]

    rows = store.connection.rows(
        "SELECT turn_id, agent_counts FROM dominance_over_time(window = 10, newest = 1000)"
        " WHERE user_id = 'ada' AND character_id = 'nova' AND dimension = 'tone' ORDER BY time"
    )

    windows = [own[max(end - 9, 0) : end + 1] for end in range(len(own))]
    assert [(row["turn_id"], +Counter(row["agent_counts"])) for row in rows] == [
        (window[-1].turn_id, Counter(v for turn in window for v in turn.values("tone", "agent"))) for window in windows
    ]


def test_a_record_that_arrived_twice_counts_once(history):
    store, turns = history

    counts = store.connection.rows("SELECT (SELECT count() FROM records) AS a, sum(records) AS b FROM retention")

    assert counts == [dict.fromkeys("ab", sum(len(turn.said) for turn in turns) + 1)]


@pytest.mark.parametrize("pair", PAIRS, ids=str)
def test_coverage_by_day_agrees(history, pair):
    store, turns = history
    zone, now = ZoneInfo("Pacific/Auckland"), datetime.now(UTC)
    own = [turn for turn in turns if turn.pair == pair and turn.at >= now - timedelta(days=60)]

    rows = store.query("panels/coverage_by_day", **pair._asdict(), zone=zone.key, since=now - timedelta(60), until=now)

    cells = [(turn.at.astimezone(zone).date(), node, turn.status(node)) for turn in own for node in PROFILE.nodes]
    for column, left_out in (("expected", {"not_on_path"}), ("recorded", {"not_on_path", "missing"})):
        found = +Counter({(row["day"].astimezone(zone).date(), row["node"]): row[column] for row in rows})
        assert found == Counter((day, node) for day, node, status in cells if status not in left_out)


def test_coverage_by_day_stays_the_same_while_rows_come_again_and_are_merged(history):
    store, now = history[0], datetime.now(UTC)
    period = {"zone": "UTC", "since": now - timedelta(60), "until": now}
    resend = "INSERT INTO raw_spans SELECT * FROM raw_spans ORDER BY cityHash64(span_id, {n:UInt8}) LIMIT 60"

    def beside_a_retry(number):
        retry = pool.submit(store.connection.raw, resend, {"n": number})
        rows = store.query("panels/coverage_by_day", **PAIRS[0]._asdict(), **period)
        retry.result()
        return rows

    with ThreadPoolExecutor() as pool:
        first, *later = map(beside_a_retry, range(12))

    assert first
    assert later == [first] * 11


def test_background_jobs_do_not_shorten_a_window(open_log):
    log, now = open_log(PROFILE), datetime.now(UTC)
    for number in range(40):
        with log.turn(f"t-{number}", PAIRS[0], at=now - timedelta(days=100 - 2 * number)):
            log.decision("reply" if number < 5 else "cleanup", {"tone": TONES[number % 2]})
    assert log.flush(60)

    tone = dominance(log.runtime.store, PAIRS[0], 3)[0]

    assert +Counter(tone["agent_counts"]) == {"warm": 2, "plain": 1}


def test_a_pairs_dominance_reads_no_other_pairs_turns(log):
    connection = log.runtime.store.connection
    with log.turn("t-1", ("ada", "nova")):
        log.decision("perzeption", {"tone": "direkt"})
    assert log.flush()

    plan = connection.raw("EXPLAIN indexes = 1 SELECT * FROM dominance WHERE user_id = 'bo'").decode()

    assert "user_id in [\\'bo\\', \\'bo\\']" in plan
