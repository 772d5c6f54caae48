"""Profiles as plugins, and who names a run's turn and pair."""

import asyncio
from collections import UserDict

import pytest
from langgraph.checkpoint.memory import MemorySaver

from otel_novaberg import Decision, Node, Profile, UsageError
from otel_novaberg.testing import capture
from tests.recording.graphs import chain, choices, count

SUPPORT = """
name = "support"
turn_id = "ticket"
pair = ["customer", "bot"]

[nodes.listen]
side = "user"
choice = { tone = "heard.tone" }

[nodes.reply]
aliases = ["antwort"]
choice = { tone = "reply.tone", plan = "config.plan" }
reason = "reply.why"

[paths]
default = ["listen", "reply"]

[dimensions.tone]
values = ["warm", "plain", "direct"]
"""
TICKET = {"ticket": "t-7", "customer": "ada", "bot": "helper", "n": 0}


@pytest.fixture
def support(tmp_path):
    path = tmp_path / "support.toml"
    path.write_text(SUPPORT)
    return path


def listen(state):
    return {"heard": {"tone": "direct"}}


def antwort(state):
    return {"reply": {"tone": "warm", "why": "She is upset."}}


def identities(log):
    return {(record.turn_id, record.pair) for record in log.records}


def test_a_toml_profile_finds_choices_reasons_and_sides(support):
    with capture(support) as log:
        log.instrument(chain(listen=listen, antwort=antwort).compile()).invoke(
            TICKET, {"configurable": {"plan": "pro"}}
        )

    assert [(record.node, record.side, record.choice, record.reason) for record in log.records] == [
        ("listen", "user", {"tone": "direct"}, ""),
        ("reply", "agent", {"tone": "warm", "plan": "pro"}, "She is upset."),
    ]
    assert identities(log) == {("t-7", ("ada", "helper"))}


def test_a_value_left_from_before_is_not_the_nodes_choice(support):
    with capture(support) as log:
        log.instrument(chain(listen=count).compile()).invoke(TICKET | {"heard": {"tone": "plain"}})

    assert [(record.choice, record.unchosen, record.outcome) for record in log.records] == [
        ({}, {"tone": "idle"}, "idle")
    ]


def test_a_turn_id_that_the_first_node_sets_outranks_the_checkpoints(support):
    def opening(state):
        return {"ticket": f"t-{state['n']}", "heard": {"tone": "plain"}}

    with capture(support) as log:
        graph = log.instrument(chain(listen=opening).compile(checkpointer=MemorySaver()))
        graph.invoke({"customer": "ada", "bot": "helper", "n": 1}, {"configurable": {"thread_id": "1"}})
        graph.invoke({"n": 2}, {"configurable": {"thread_id": "1"}})

    assert identities(log) == {("t-1", ("ada", "helper")), ("t-2", ("ada", "helper"))}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"pair": ("bob", "nova"), "turn_id": "fixed"}, ("fixed", ("bob", "nova"))),
        ({"pair": ("bot", "config.who"), "turn_id": "customer"}, ("ada", ("helper", "nova"))),
        ({"pair": lambda state: (state["ticket"], "x"), "turn_id": lambda _, c: c["who"]}, ("nova", ("t-7", "x"))),
        pytest.param(
            {"pair": lambda state: state["absent"]},
            ("t-7", None),
            marks=pytest.mark.expects_fault("pair= or turn_id= failed .KeyError"),
        ),
    ],
    ids=["values", "paths", "functions", "a failing function"],
)
def test_instrument_overrides_the_profile(support, overrides, expected):
    with capture(support) as log:
        log.instrument(chain(listen=listen).compile(), **overrides).invoke(TICKET, {"configurable": {"who": "nova"}})

    assert identities(log) == {expected}


def test_half_a_pair_in_the_state_is_no_pair_and_no_error(support):
    with capture(support) as log:
        log.instrument(chain(listen=listen).compile()).invoke(TICKET | {"bot": None})
        with pytest.raises(UsageError, match="both ids or neither"):
            log.instrument(chain(listen=listen).compile(), pair=("ada", None))

    assert identities(log) == {("t-7", None)}


def test_a_run_joins_a_running_turn_but_not_one_that_has_ended(support):
    async def main(log, graph):
        later = asyncio.Event()

        async def worker():
            await later.wait()
            await graph.ainvoke(TICKET)

        with log.turn("by-hand", ("bob", "helper")):
            await graph.ainvoke(TICKET)
            task = asyncio.create_task(worker())
        later.set()
        await task

    with capture(support) as log:
        asyncio.run(main(log, log.instrument(chain(listen=listen).compile())))

    assert [(record.turn_id, record.pair.user_id) for record in log.records] == [("by-hand", "bob"), ("t-7", "ada")]


class Hostile(UserDict):
    def get(self, *_):
        raise RuntimeError("no")

    def __eq__(self, other):
        raise RuntimeError("no")

    def items(self):
        raise RuntimeError("no")


@pytest.mark.parametrize("odd", [None, 7, "text", b"\xff", [], object(), Hostile(), {"tone": Hostile(a=1)}], ids=type)
def test_nothing_that_the_state_holds_raises_into_the_host(support, odd):
    state = dict.fromkeys(("ticket", "customer", "bot", "heard", "reply"), odd)
    with capture(support) as log:
        result = log.instrument(chain(listen=lambda given: dict(state)).compile()).invoke(state)

    assert result["heard"] is odd
    assert [record.node for record in log.records] == ["listen"]


@pytest.mark.expects_fault("choices of the node 'step' cannot be read.*ZeroDivisionError")
def test_a_profiles_failing_code_leaves_a_marked_record(caplog):
    profile = Profile(name="p", nodes={"step": Node(read=lambda run: 1 / 0)})
    with capture(profile) as log:
        assert log.instrument(chain(step=count).compile()).invoke({"n": 0})["n"] == 1

    assert [(record.choice, record.cut) for record in log.records] == [({}, 1)]
    assert "ZeroDivisionError" in caplog.text


PLUGIN = Profile(name="plugged", nodes={"step": Node(read=lambda run: Decision(choice={"n": run.state["n"]}))})


def test_a_profile_comes_through_an_entry_point(tmp_path, monkeypatch):
    info = tmp_path / "plugged-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugged\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[otel_novaberg.profiles]\nplugged = {__name__}:PLUGIN\n")
    monkeypatch.syspath_prepend(tmp_path)

    with capture("plugged") as log:
        log.instrument(chain(step=count).compile()).invoke({"n": 4})

    assert choices(log) == [("step", {"n": 5})]
    with pytest.raises(UsageError, match="Did you mean 'plugged'"), capture("pluged"):
        pass


def test_a_profile_left_out_is_the_one_that_the_store_last_used(open_log, support):
    assert open_log().runtime.profile.name == "langgraph"
    open_log(support)
    support.unlink()

    assert open_log().runtime.profile.canonical_node("antwort") == "reply"
