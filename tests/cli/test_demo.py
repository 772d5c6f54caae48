import re
import shlex
from pathlib import Path

import pytest

from otel_novaberg import connect
from tests.page.conftest import visitor_of

README = Path(__file__).parents[2] / "README.md"


def test_the_demo_shows_the_main_job_on_every_path(cli, store, sql):
    ran = cli("demo", "--store", store)

    assert ran.code == 0, ran.err
    for shown in (
        "simulated",
        "Coverage",
        "never used",
        "verdict=warnung",
        "weiß ich nicht",
        "prompt only",
        "more than one piece",
    ):
        assert shown in ran.out
    paths = {part for row in sql("SELECT DISTINCT path FROM turns") for part in row["path"].split("+")}
    assert paths == {"conversation", "correction", "impulse", "retry", "task"}


def test_the_demo_keeps_out_of_a_store_with_real_data(cli, store, log, sql):
    with log.turn("t-1", ("ada", "nova")):
        log.decision("router", {"action": "none"})

    ran = cli("demo", "--store", store)

    assert (ran.code, "holds real data" in ran.err) == (2, True)
    assert sql("SELECT DISTINCT turn_id FROM records") == [{"turn_id": "t-1"}]


def test_the_support_example_holds_a_false_reply_stops_a_second_refund_and_finds_the_regression(
    cli, store, sql, monkeypatch
):
    ran = cli("demo", "--example", "support", "--store", store)

    assert ran.code == 0, ran.err
    assert "Its model, the reader of its replies, the shop and the users are scripted." in ran.out
    assert "Played 300 of 300" in ran.err
    [in_the_readme] = re.findall(r"```text\n(The user .*?)```", README.read_text(), re.DOTALL)
    assert in_the_readme in re.sub(r" +\n", "\n", ran.out)
    assert "refund_order for A-2001: failed, then ok, then not_run" in ran.out
    refunds = "SELECT groupArray(status) AS all FROM (SELECT * FROM tool_calls WHERE has(about, '{}') ORDER BY time)"
    assert sql(refunds.format("A-2001")) == [{"all": ["failed", "ok", "not_run"]}]
    held = "SELECT user_id, choice['verdict'] AS verdict FROM raw_spans WHERE step = 'false_claim'"
    assert sql(held) == [{"user_id": "user-251", "verdict": "sent_back"}]
    [(before, after)] = re.findall(r"track_parcel failed +\d+% \((\d+) of \d+\) +\d+% \((\d+) of ", ran.out)
    failed = "SELECT count() AS n FROM tool_calls WHERE tool = 'track_parcel' AND status = 'failed'"
    assert sql(failed) == [{"n": int(before) + int(after)}]
    assert int(after) > 4 * int(before)
    assert "Calls of refund_order: 1 never ran (rejected)." in ran.out
    assert sql("SELECT DISTINCT labels['data'] AS data FROM raw_spans WHERE kind = 'turn'") == [{"data": "simulated"}]

    # The counter-check: two halves of one release do not differ.
    for release in ("1.4", "1.5"):
        halves = (f"label.release={release} and label.channel={channel}" for channel in ("web", "app"))
        same = cli("compare", *halves, "--check")
        assert (same.code, "None of" in same.out) == (0, True), same.out

    assert "track_parcel failed" in cli(*commands_to_go_on(ran)[-1]).out

    with connect(store) as log:
        visit = visitor_of(log)
        turn = visit("/turn", id="chat-300-1", user="user-017", character="support")
        releases = visit("/compare", a="label.release=1.4", b="label.release=1.5")
    assert (turn.figures["Nodes recorded"], turn.figures["solved"]) == ("3 of 3", "false")
    assert "never ran" in turn.text
    assert "by support" not in turn.text  # there is only one agent
    assert "the route to the end" in releases.text

    served = []
    monkeypatch.setattr("otel_novaberg.web.server.serve", lambda runtime, *_, **__: served.append(runtime))
    again = cli("demo", "--example", "support", "--store", store, "--serve")
    assert [runtime.language_model for runtime in served] == [None]  # the scripted reader answers no question
    assert sql(refunds.format("A-2002")) == sql(refunds.format("A-2001"))
    assert (again.code, "Played" in again.err) == (0, False)
    assert sql(failed) == [{"n": int(before) + int(after)}]
    assert "the refund never ran" in again.out
    assert "other simulated data" in cli("demo", "--store", store).err


def test_the_trials_example_shows_one_intention_that_works_and_one_that_does_not(cli, store):
    ran = cli("demo", "--example", "trials", "--store", store)

    assert ran.code == 0, ran.err
    assert re.findall(r"The intention on its (\w+): (works|no effect)", ran.out) == [
        ("tone", "works"),
        ("format", "no effect"),
    ]
    followed, ignored = re.findall(r"95% interval ([+-]\d+) to ([+-]\d+), in [\d,]+ turns", ran.out)
    assert 0 < int(followed[0]) < 35 < int(followed[1])  # the effect that the script plants
    assert int(ignored[0]) < 0 < int(ignored[1])
    assert "no effect" in cli(*commands_to_go_on(ran)[-1]).out
    again = cli("demo", "--example", "trials", "--store", store)
    assert (again.out, again.err) == (ran.out, "")


@pytest.mark.parametrize(("example", "agent"), [("support", "support"), ("trials", "tutor")])
@pytest.mark.parametrize(("labels", "refusal"), [({}, "holds real data"), ({"data": "simulated"}, "stopped midway")])
def test_an_example_refuses_real_data_under_its_own_ids_and_half_a_run(
    cli, store, log, example, agent, labels, refusal
):
    with log.turn("t-1", ("user-001", agent), labels=labels):
        log.decision("router", {"action": "none"})

    ran = cli("demo", "--example", example, "--store", store)

    assert (ran.code, refusal in ran.err) == (2, True)


def commands_to_go_on(ran):
    return [shlex.split(line)[1:] for line in ran.out.splitlines() if line.startswith("otel-novaberg ")]
