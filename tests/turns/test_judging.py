"""Which profile judges a turn, and which value a turn gives a dimension."""

from datetime import UTC, datetime, timedelta

from otel_novaberg import Node, Profile
from tests.recording.graphs import chain, count

ADA = ("ada", "nova")


def profile_of(*nodes):
    return Profile(name="growing", nodes=dict.fromkeys(nodes, Node()), paths={"default": nodes})


def test_a_new_node_does_not_make_old_turns_incomplete(open_log, sql):
    for turn_id, profile in (("old", profile_of("a")), ("new", profile_of("a", "b"))):
        log = open_log(profile)
        with log.turn(turn_id, ADA):
            log.decision("a")

    assert sql("SELECT turn_id, missing FROM turns ORDER BY time") == [
        {"turn_id": "old", "missing": []},
        {"turn_id": "new", "missing": ["b"]},
    ]


def test_a_turn_that_nothing_closes_is_open_until_its_timeout(open_log, sql):
    log = open_log(profile_of("a", "b").replace(last_run={"last": True}))
    log.instrument(chain(a=count).compile(), pair=ADA, turn_id="young").invoke({"n": 0})
    with log.turn("old", ADA, at=datetime.now(UTC) - timedelta(minutes=11)):
        log.decision("a")
        found = sql("SELECT turn_id, status FROM coverage WHERE node = 'b' ORDER BY time")

    assert found == [{"turn_id": "old", "status": "missing"}, {"turn_id": "young", "status": "pending"}]


def test_a_nodes_own_decision_outranks_turn_roh(log, sql):
    halves = {"nova_emotion": {"tone": "sachlich", "emotion": "freude"}, "user_emotion": {"tone": "direkt"}}
    with log.turn("t-1", ADA):
        log.decision("perzeption_assistant", {"tone": "kreativ"})
        log.record("turn_roh", "dispatcher", halves)

    assert sql("SELECT dimension, side, chosen FROM turn_values WHERE notEmpty(chosen) ORDER BY 1, 2") == [
        {"dimension": "emotion", "side": "agent", "chosen": ["freude"]},
        {"dimension": "tone", "side": "agent", "chosen": ["kreativ"]},
        {"dimension": "tone", "side": "user", "chosen": ["direkt"]},
    ]


def test_with_no_value_at_all_nothing_is_dominant_or_never_used(log, cli):
    with log.turn("t-1", ADA):
        log.decision("router", {"action": "none"})

    tone = cli("dominance", "--json").json[0]

    assert (tone["turns"], tone["top_value"], tone["top_share"]) == (0, None, None)
    assert (tone["never_used"], tone["never_used_share"], tone["missing"]) == ([], None, 1)
