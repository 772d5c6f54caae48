"""What the page, the commands and Grafana say of a call, of its cost, and of a run that was cancelled."""

import asyncio

import pytest
from langgraph import types
from langgraph.checkpoint.memory import MemorySaver

from otel_novaberg.support.formatting import dollars
from otel_novaberg.turns.activity import activity
from otel_novaberg.turns.reader import TurnReader
from tests.dashboards.grafana import Grafana
from tests.page.conftest import visitor_of
from tests.recording.graphs import chain, needs_commands
from tests.support.calls import call

ADA = ("ada", "desk")
SUBJECT = "<b>[red]B22[/red]</b>"
SONNET = "us.anthropic.claude-3-5-sonnet-20241022-v2:0"


@pytest.fixture
def log(open_log):
    return open_log("langgraph")


def test_a_turn_shows_subject_and_evidence_and_only_a_declared_action_has_succeeded(log, cli):
    with log.turn("t-1", ADA):
        call(log, "refund", about=[SUBJECT])
        for evidence in ("observed", "reported", None):
            call(log, "look_up", evidence=evidence)
    assert log.flush(60)

    calls, rows = cli("turn", "t-1", "--json").json["tool_calls"], visitor_of(log)("/turn", id="t-1").table()

    assert [(found["about"], found["evidence"]) for found in calls] == [
        ([SUBJECT], "declared"),
        *(([], evidence) for evidence in ("observed", "reported", None)),
    ]
    assert [row[-1] for row in rows] == [
        f"succeeded about {SUBJECT} evidence: declared",
        *(f"no error reported evidence: {evidence}" for evidence in ("observed", "reported", "not recorded")),
    ]
    assert all(text in cli("turn", "t-1").out for text in (SUBJECT, "declared", "reported"))


def test_a_call_that_timed_out_or_has_no_known_end_may_have_taken_effect(log, cli):
    with log.turn("t-1", ADA):
        call(log, "a", "failed", error_type="httpx.ReadTIMEOUT")
        call(log, "b", "unknown")
        call(log, "c", "failed", "the timeout is too long", error_type="ValueError")
        call(log, "d", "not_run")
    assert log.flush(60)

    calls, rows = cli("turn", "t-1", "--json").json["tool_calls"], visitor_of(log)("/turn", id="t-1").table()

    assert [found["may_have_taken_effect"] for found in calls] == [True, True, False, False]
    assert ["may have taken effect" in row[-1] for row in rows] == [True, True, False, False]
    assert cli("turn", "t-1").out.count("may have taken effect") == 2


def test_a_cost_counts_cached_tokens_and_needs_the_provider(log, cli):
    with log.turn("t-1", ADA):
        for model, provider, cached in [
            (SONNET, "aws.bedrock", 76_000),
            (SONNET, "amazon_bedrock", 0),
            ("mistral-large-latest", "ollama", 0),
            ("gpt-4o", "", 0),
            ("gpt-4o", "openai", 80_001),
        ]:
            call(log, model, kind="model", tokens=80_000, provider=provider, cached_tokens=cached)
        call(log, SONNET, kind="model", tokens=80_000, provider="aws.bedrock", cache_write_tokens=80_000)
    assert log.flush(60)

    cached, plain, *others, written = [found["cost_usd"] for found in cli("turn", "t-1", "--json").json["model_calls"]]

    assert 0 < cached < plain / 5
    assert written == pytest.approx(1.25 * plain, rel=1e-3)
    by_model = {row["name"]: row["cost"] for row in activity(TurnReader.open(log.runtime.store, None)).calls}
    assert by_model[SONNET] == pytest.approx(cached + plain + written)
    assert others == [None, None, None]


def test_the_overview_sums_the_costs_of_the_turns_and_says_how_many_calls_have_one(log, cli):
    with log.turn("t-1", ADA):
        # This model is dearer past 200,000 tokens, so the mean of all these calls has another price.
        for tokens, provider in [(10, "google"), (11, "google"), (200_000, "google"), (200_001, "google"), (9, "")]:
            call(log, "gemini-2.5-pro", kind="model", tokens=tokens, provider=provider, cached_tokens=tokens // 2)
    assert log.flush(60)

    total = sum(found["cost_usd"] or 0 for found in cli("turn", "t-1", "--json").json["model_calls"])

    assert activity(TurnReader.open(log.runtime.store, None)).calls[0]["cost"] == pytest.approx(total, rel=1e-9)
    assert visitor_of(log)("/calls").table("models")[0][-1] == f"{dollars(total)} for 4 calls"
    assert Grafana(log.runtime.store).open("users").panel("users", "Models")[0]["tokens_cached"] == 200_014


@needs_commands
def test_a_cancelled_run_is_marked_and_counted_and_one_that_waits_for_a_person_is_not(log, cli):
    async def work(state):
        if state["ticket"] == "waits":
            types.interrupt("May I?")
        call(log, "look_up", "failed", "busy")  # another failure must not hide the cancellation
        timeout.reschedule(0)
        await asyncio.sleep(600)

    async def run(ticket):
        nonlocal timeout
        async with asyncio.timeout(None) as timeout:
            await graph.ainvoke({"ticket": ticket}, {"configurable": {"thread_id": ticket}})

    timeout = None
    graph = log.instrument(chain(work=work).compile(checkpointer=MemorySaver()), pair=ADA, turn_id="ticket")
    asyncio.run(run("waits"))
    with pytest.raises(TimeoutError):
        asyncio.run(run("slow"))
    assert log.flush(60)
    visit, grafana = visitor_of(log), Grafana(log.runtime.store)

    assert {turn["turn_id"]: turn["cancelled"] for turn in cli("turns", "--json").json} == {
        "slow": True,
        "waits": False,
    }
    assert [line.split()[0] for line in cli("turns").out.splitlines() if "cancelled" in line] == ["slow"]
    for rows in (visit("/turns").table(), visit("/").table("latest-turns")):
        assert [(row[0], row[-1]) for row in rows] == [("slow", "cancelled failed: look_up"), ("waits", "still open")]
    assert visit("/calls").figures["Turns with a failure"] == "1"
    assert ["run", "cancelled", "1"] in [row[:3] for row in visit("/calls").table("failures-by-cause")]
    assert [row[0] for row in visit("/turns", failed="", cause="cancelled").table()] == ["slow"]
    causes = grafana.open("users").panel("users", "Failures by cause")
    assert [(row["cause"], row["turns"]) for row in causes if row["what"] == "run"] == [("cancelled", 1)]
    turns = grafana.open("overview", pair="ada/desk").panel("overview", "Latest turns")
    assert ["cancelled" in row["failed"] for row in turns] == [True, False]


def test_a_turn_by_hand_that_a_timeout_cancels_is_marked_too(log, cli):
    async def answer(turn_id, seconds):
        with log.turn(turn_id, ADA):
            log.decision("reply")
            await asyncio.sleep(seconds)

    asyncio.run(asyncio.wait_for(answer("quick", 0), 60))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(answer("slow", 600), 0.05))
    assert log.flush(60)

    assert [turn["cancelled"] for turn in cli("turns", "--json").json] == [True, False]
    assert cli("turn", "slow", "--json").json["error"] == "cancelled"
