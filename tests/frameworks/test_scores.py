"""Scores, labels and conversations: in the views, in a turn, and through export, retention and erasure."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import PurePosixPath

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model

from otel_novaberg import UsageError, connect
from tests.frameworks.episodes import in_langgraph
from tests.frameworks.scripted import HELLO, TOOLS, Scripted
from tests.guard.shop import ONCE, Shop

SCORES = "SELECT turn_id, conversation_id, name, value, number FROM scores ORDER BY name"
ADA = ("ada", "desk")


@pytest.fixture
def scored(log):
    return scored_in(log)


def scored_in(log):
    with log.turn("t-1", ADA, conversation="c-1", labels={"release": "a"}):
        log.decision("reply")
        log.score("thumb", False)
    log.score("thumb", True, turn_id="t-1", pair=ADA)
    log.score("outcome", "solved", conversation="c-1", pair=ADA)
    return log


def test_the_latest_score_of_a_name_counts(scored, sql, cli):
    assert [tuple(row.values()) for row in sql(SCORES)] == [
        ("", "c-1", "outcome", "solved", None),
        ("t-1", "c-1", "thumb", "true", 1),
    ]
    assert [score["value"] for score in cli("turn", "t-1", "--json").json["scores"]] == ["solved", "true"]
    assert len(sql("SELECT 1 FROM turns")) == 1


def test_a_wrong_score_is_refused(log):
    for wrong in ({"value": float("nan")}, {"value": "x" * 999}, {"value": None}, {"value": 1, "turn_id": None}):
        with pytest.raises(UsageError):
            log.score("reward", **{"turn_id": "t-1", "pair": ADA} | wrong)


def test_calls_scores_and_labels_survive_an_export(scored, sql, cli, engine, tmp_path):
    in_langgraph(scored)
    assert cli("export", tmp_path / "all.jsonl").code == 0

    with engine.empty_store() as other:
        assert cli("import", tmp_path / "all.jsonl", "--store", other).code == 0
        for query in (
            SCORES,
            *(f"SELECT * FROM {view} ORDER BY time" for view in ("tool_calls", "model_calls", "records")),
        ):
            assert sql(query, other) == sql(query) != []


def test_retention_takes_scores_too_and_erasure_also_the_intents_of_once(engine, cli):
    with engine.empty_store() as address, connect(address, "langgraph", actions=ONCE) as log:
        with scored_in(log).turn("t-1", ADA):
            Shop(log).refund("B22")
        with log.turn("old", ("bo", "desk"), at=datetime.now(UTC) - timedelta(days=30)):
            log.score("reward", 1)
        log.score("reward", 1, turn_id="new", pair=("bo", "desk"))
        assert log.flush()

        def left():
            rows = log.runtime.store.connection.rows
            return [row["turn_id"] for row in rows(SCORES)], bool(
                rows("SELECT 1 FROM events WHERE entity_type = 'intent'")
            )

        cli("retention", "--days", 10, "--apply", "--store", address)
        assert left() == (["", "new", "t-1"], True)
        cli("erase", "--user", "ada", "--character", "desk", "--yes", "--store", address)
        assert left() == (["new"], False)


def test_a_turn_shows_each_call_once_with_its_status_and_cost(log, sql, cli):
    in_langgraph(log)
    [turn] = sql("SELECT turn_id FROM turns")

    report, shown = cli("turn", turn["turn_id"], "--json").json, cli("turn", turn["turn_id"]).out

    assert [(call["tool"], call["status"]) for call in report["tool_calls"]] == [
        ("look_up", "ok"),
        ("send_mail", "failed"),
        ("refund", "not_run"),
    ]
    assert all(0 < call["cost_usd"] < 0.001 for call in report["model_calls"])
    assert "rejected" in shown


def test_a_turn_folds_the_hooks_that_chose_nothing(log, sql, cli):
    @before_model
    def audit(state, runtime):
        return None

    with log.turn("t-1", ADA):
        log.instrument(create_agent(Scripted(), TOOLS, middleware=[audit])).invoke(HELLO)

    assert ["audit" in cli("turn", "t-1", *more).out for more in ((), ("--all",))] == [False, True]


def test_any_id_that_langgraph_takes_gives_a_pair(log, sql):
    agent, threads = log.instrument(create_agent(Scripted(), TOOLS)), [Decimal(7), 7.5, PurePosixPath("shop/7")]
    for thread in threads:
        agent.invoke(HELLO, {"configurable": {"thread_id": thread}})

    assert sql("SELECT user_id, conversation_id FROM turns ORDER BY user_id") == [
        {"user_id": str(thread), "conversation_id": str(thread)} for thread in threads
    ]
