import re
import shlex

import pytest

from otel_novaberg import connect
from tests.page.conftest import visitor_of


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


def test_the_support_example_finds_the_regression_and_tells_the_truth_about_the_refund(cli, store, sql):
    ran = cli("demo", "--example", "support", "--store", store)

    assert ran.code == 0, ran.err
    assert "simulated" in ran.out
    assert "Played 300 of 300" in ran.err
    [(before, after)] = re.findall(r"track_parcel failed +\d+% \((\d+) of \d+\) +\d+% \((\d+) of .* differs", ran.out)
    failed = "SELECT count() AS n FROM tool_calls WHERE tool = 'track_parcel' AND status = 'failed'"
    assert sql(failed) == [{"n": int(before) + int(after)}]
    assert int(after) > 4 * int(before)
    assert "Calls of refund_order: 1 never ran (rejected)." in ran.out
    assert re.search(r"\n  backed +No\. .* the refund never ran\.\n  not backed +Yes, I refunded it\.", ran.out)
    assert sql("SELECT DISTINCT labels['data'] AS data FROM raw_spans WHERE kind = 'turn'") == [{"data": "simulated"}]

    # The counter-check: two halves of one release do not differ.
    for release in ("1.4", "1.5"):
        halves = (f"label.release={release} and label.channel={channel}" for channel in ("web", "app"))
        same = cli("compare", *halves, "--check")
        assert (same.code, "None of" in same.out) == (0, True), same.out

    compared, searched = (cli(*command) for command in commands_to_go_on(ran)[1:])
    assert "track_parcel failed" in compared.out
    assert "track_parcel" in searched.out.splitlines()[0]

    with connect(store) as log:
        visit = visitor_of(log)
        turn = visit("/turn", id="chat-300-1", user="user-017", character="support")
        releases = visit("/compare", a="label.release=1.4", b="label.release=1.5")
    assert (turn.figures["Nodes recorded"], turn.figures["solved"]) == ("3 of 3", "false")
    assert "never ran" in turn.text
    assert "by support" not in turn.text  # there is only one agent
    assert "the route to the end" in releases.text

    again = cli("demo", "--example", "support", "--store", store)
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
    followed, ignored = re.findall(r"between ([+-]\d+) and ([+-]\d+), in [\d,]+ turns", ran.out)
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
