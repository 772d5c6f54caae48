"""The audit and the settlement of a call: on the command line, on the page and in Grafana."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from otel_novaberg import Action, Pair, Profile
from otel_novaberg.actions.history import Intent, Stage
from otel_novaberg.model.record import CallStatus, ThreadPair, UserPair
from otel_novaberg.spool.losses import Cause, Loss
from otel_novaberg.store.retention import apply_retention
from otel_novaberg.support.times import unix_ns
from tests.dashboards.grafana import Grafana
from tests.guard.shop import ACTIONS, ADA, BO, ONCE, Shop, read_claims
from tests.page.conftest import client_of, patient_pages, visitor_of  # noqa: F401
from tests.page.reading import Page
from tests.support.calls import call

ARM = ("exp.0123abcd.v1.control.ada", "shop")
OF_ADA = ("--user", "ada", "--character", "shop")
WITH_SUBJECTS = ACTIONS | {"verify": Action(about="order_id")}
VERIFIED = {"refund": Action(about="order_id", requires="verify")}
VERIFIED_FOR_THE_ORDER = WITH_SUBJECTS | VERIFIED
SECRETS = [f"sk-{letter * 40}" for letter in "ab"]
KILLED_IN_A_REFUND = """
import os, sys
from otel_novaberg import connect
from tests.guard.shop import ADA, ONCE, Shop

log = connect(sys.argv[1], actions=ONCE)
with log.turn("cut-off", ADA):
    Shop(log).refund(["B22", "B23"], lambda: os._exit(9))
"""


def play(log, turn_id, *steps, pair=ADA, conversation=None, days_ago=0):
    """Record a turn. A step is a function with its arguments."""
    at = datetime.now(UTC) - timedelta(days=days_ago) if days_ago else None
    with log.turn(turn_id, pair, conversation=conversation, at=at, labels={"turn": turn_id or "other"}):
        log.decision("model")
        for function, *arguments in steps:
            with suppress(OSError):
                function(*arguments)


def recorded(log, tool, *about, status="ok", **fields):
    return (lambda: call(log, tool, status, about=about, **fields),)


def intend(log, turn_id, *subjects, pair=ADA):
    """Leave what a call does that is killed before its row is written."""
    same = {"attempt": os.urandom(8).hex(), "pair": Pair(*pair), "tool": "refund", "conversation_id": ""}
    same |= {"turn_id": turn_id, "call_id": f"call-of-{turn_id}", "began": datetime.now(UTC).isoformat()}
    intents = [Intent(key=subject.lower(), about=subject, **same) for subject in subjects]
    log.runtime.recorder.history.write(intents, CallStatus.UNKNOWN, Stage.BEGUN)


@pytest.fixture
def audit(cli, open_log):
    """The audit as JSON, after *log* has shipped and today's actions have been declared."""

    def run(log, *arguments, today=None):
        assert log.flush(60)
        assert not today or open_log(log.runtime.profile.replace(actions=today)).flush(60)
        return cli("audit", "--json", *arguments).json

    return run


def listed(found, *names):
    return sorted(tuple(finding[name] for name in ("turn_id", *names)) for finding in found["findings"])


def test_an_empty_store_has_no_finding_and_a_period_must_be_one_of_time(cli):
    ran = cli("audit", "--check")

    assert (ran.code, ran.err + ran.out) == (
        0,
        "No findings.\nNo call of a declared action is recorded.\nNo reply was checked.\n",
    )
    assert cli("audit", "--period", "last 5 turns").code == 2


def test_a_further_success_for_a_pair_and_subject_is_repeated_by_todays_rule(open_log, audit, cli):
    shop = Shop(log := open_log(actions=ACTIONS))
    play(log, "first", (shop.refund, "B-22"), (shop.refund, "B23", "Error: closed"), days_ago=9)
    play(log, "again", (shop.refund, ["B24", "#b 22"]), (shop.refund, "B23"), (shop.refund, ["C1", "c1"]))
    play(log, "failed", (shop.refund, "B-22", "Error: closed"))
    play(log, "another", (shop.refund, "B-22"), pair=BO)
    play(log, "arm", (shop.refund, "B-22"), (shop.refund, "B-22"), pair=ARM)
    for pair_type in (UserPair, ThreadPair):
        play(log, pair_type.__name__, (shop.refund, "B-22"), pair=pair_type("cy", "shop"))
    assert log.flush(60)
    log.runtime.store.connection.raw("INSERT INTO raw_spans SELECT * FROM raw_spans")

    found = audit(log, "--period", "last 2 days", today=ONCE)

    assert listed(found, "kind", "tool", "about", "user_id", "character_id", "detail") == [
        ("again", "repeated", "refund", ["#b 22"], "ada", "shop", "first")
    ]
    assert (found["calls"], found["not_judged"]) == (7, 0)
    assert [cli("audit", "--check", "--user", user, "--character", "shop").code for user in ("ada", "bo")] == [1, 0]


def test_the_rules_are_those_of_the_newest_profile_of_that_name_or_of_the_one_given(open_log, audit, tmp_path):
    shop = Shop(log := open_log(Profile(name="shop", actions=ACTIONS)))
    play(log, "t-1", (shop.refund, "B22"), (shop.refund, "B23"), (shop.refund, "B22"))
    (per_pair := tmp_path / "rules.toml").write_text("name = 'rules'\n[actions.refund]\nonce = true\n")
    assert log.flush(60)
    assert open_log(Profile(name="another", actions=ONCE)).flush(60)

    assert audit(log, "--check")["findings"] == []
    assert listed(audit(log, "--profile", per_pair), "about") == [("t-1", ["B22"]), ("t-1", ["B23"])]
    assert audit(log, today=ONCE)["counts"]["repeated"] == 1
    assert audit(log, today={"mail": Action()})["counts"]["repeated"] == 1
    by_customer = audit(log, today={"refund": Action(about="customer_id", once=True)})
    assert (by_customer["findings"], by_customer["not_judged"]) == ([], 3)


def test_rows_that_cannot_tell_of_a_repeat_give_no_finding_and_are_counted(open_log, audit):
    log = open_log(actions=ONCE)
    twice = {
        "reported": recorded(log, "refund", "B22", evidence="reported"),
        "never read": recorded(log, "refund", "B22", evidence=None),
        "no subject": recorded(log, "refund"),
        "masked": recorded(log, "refund", SECRETS[0]),
        "cut": recorded(log, "refund", "long " * 80),
    }
    for user, step in twice.items():
        play(log, user, step, step, pair=(user, "shop"))
    play(log, "after a report", twice["reported"], recorded(log, "refund", "B22"))
    play(log, "nobody", recorded(log, "refund", "B22"), recorded(log, "refund", "B22"), pair=None)

    found = audit(log, "--check")

    assert (found["findings"], found["calls"], found["not_judged"]) == ([], 14, 14)


def test_a_call_that_ran_without_its_requirement_is_found_as_the_rule_would_have_stopped_it(open_log, audit):
    def scenes(log, character):
        shop, ada, bo = Shop(log), ("ada", character), ("bo", character)

        def verify(order_id):
            shop.refund(order_id)

        for turn_id, conversation, pair, *steps in [
            ("verified", "c-1", ada, (shop.verify, "b22")),
            ("met", "c-1", ada, (shop.refund, "B22")),
            ("other order", "c-1", ada, (shop.refund, ["B22", "B23"])),
            ("other pair", "c-1", bo, (shop.refund, "B22")),
            ("too late", "c-2", ada, (shop.refund, "B22", "Error: closed"), (shop.verify, "B22")),
            ("not passed", "c-3", ada, (shop.verify, "B22", "Error: wrong name"), (shop.refund, "B22")),
            ("not ended", "c-4", ada, (log.instrument(verify), "B22")),
            ("no order", "c-5", ada, (shop.verify,), (shop.refund, "B22")),
            ("own turn", None, ada, (shop.verify, "B22"), (shop.refund, "B22")),
            ("next turn", None, ada, (shop.refund, "B22")),
        ]:
            play(log, turn_id, *steps, pair=pair, conversation=conversation)
        assert log.flush(60)

    scenes(before := open_log(actions=WITH_SUBJECTS), "before")
    for_any_order = audit(before, today=VERIFIED)
    scenes(held := open_log(actions=VERIFIED_FOR_THE_ORDER), "held")

    found = audit(held)

    stopped = held.runtime.store.owner_sql("SELECT turn_id FROM tool_calls WHERE status = 'not_run' ORDER BY turn_id")
    assert listed(found, "character_id", "detail") == [(row["turn_id"], "before", "verify") for row in stopped]
    assert (found["counts"]["skipped_requirement"], found["stopped"], found["not_judged"]) == (7, {"requires": 7}, 0)
    assert ("other order", ["B23"]) in listed(found, "about")
    assert set(listed(found)) - set(listed(for_any_order)) == {("other order",), ("no order",)}


def test_rows_that_cannot_tell_of_a_requirement_give_no_finding_and_are_counted(open_log, audit):
    shop = Shop(log := open_log(actions=ACTIONS))
    refund, now = (shop.refund, "B22"), datetime.now(UTC)
    play(log, "no subject", (shop.verify, "B22"), refund)
    play(log, "reported", recorded(log, "verify", "B22", evidence="reported"), refund)
    play(log, "never read", recorded(log, "verify", "B22", evidence=None), refund)
    play(log, "itself reported", recorded(log, "refund", "B22", evidence="reported"))
    play(log, "expires", (shop.verify, "B22"), conversation="old", days_ago=30.1)
    play(log, "start expired", refund, conversation="old", days_ago=29.9)
    play(log, "start lost", conversation="lossy", pair=BO, days_ago=3)
    play(log, "after a loss", refund, conversation="lossy", pair=BO, days_ago=1)
    play(log, "skipped", refund, conversation="new", pair=BO)
    assert log.flush(60)
    lost_ns = unix_ns(now - timedelta(days=2))
    loss = Loss(cause=Cause.SPOOL_FULL, pair=Pair(*BO), first_ns=lost_ns, last_ns=lost_ns, records=1)
    log.runtime.store.insert_rows(loss.line("one loss"))
    apply_retention(log.runtime.store, 30, now)

    found = audit(log, today=VERIFIED_FOR_THE_ORDER)

    assert (listed(found), found["not_judged"]) == ([("skipped",)], 6)


def test_each_unknown_outcome_is_listed_once_and_not_after_its_settlement(store, open_log, audit, cli):
    assert subprocess.run([sys.executable, "-c", KILLED_IN_A_REFUND, store], check=False).returncode == 9
    shop = Shop(log := open_log(actions=ONCE))
    play(log, "timeout", (shop.refund, "B24", TimeoutError()), (shop.refund, "B24"), (shop.refund, "B25"))
    play(log, "no action", (shop.verify, "B22", TimeoutError()))
    intend(log, "no row", "B26", "B27")
    intend(log, "arm", "B22", pair=ARM)

    found = audit(log)

    assert listed(found, "kind", "about", "detail") == [
        ("cut-off", "unknown_outcome", ["B22", "B23"], "no_end"),
        ("no row", "unknown_outcome", ["B26", "B27"], "no_end"),
        ("timeout", "unknown_outcome", ["B24"], "timed_out"),
    ]
    assert found["stopped"] == {"once": 1}
    assert "may have taken effect" in visitor_of(log)("/turn", ADA, id="cut-off").text
    assert cli("settle", "refund", "B22", *OF_ADA).code == 2
    assert cli("settle", "refund", "B22", "--user", "bo", "--character", "shop", "--no-effect").code == 2
    settled = cli("settle", "refund", "b23", *OF_ADA, "--took-effect", "--json").json
    assert [settled] == [each | {"turn_id": "cut-off"} for each in cli("turn", "cut-off", "--json").json["tool_calls"]]
    for order in ("B24", "B26"):
        assert cli("settle", "refund", order, *OF_ADA, "--no-effect").out.endswith("had no effect.\n")
    play(log, "no row", recorded(log, "refund", "B26", status="unknown", call_id="call-of-no row"), days_ago=0.001)
    assert audit(log, "--check")["findings"] == []


def test_the_printed_command_settles_its_call_whatever_the_subject(open_log, cli, tmp_path):
    for name, actions in (("plain", ACTIONS), ("once", ONCE)):
        shop, pair = Shop(log := open_log(Profile(name=name, actions=actions))), ("o'brien\x1b $HOME", f"-{name}")
        for order in (f"-x'; touch {tmp_path}/ran #", "two\n    otel-novaberg settle lines", *SECRETS):
            play(log, None, (shop.refund, order, TimeoutError()), pair=pair)
        assert log.flush(60)
    commands = re.findall(r"^ +otel-novaberg (.*--no-effect.*)", cli("audit").out, re.MULTILINE)

    assert len(commands) == 8
    for number, command in enumerate(commands, 1):
        words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"], text=True).split("\0")[:-1]
        assert cli(*words).code == 0
        assert number % 4 or cli(*words).code == 2
    assert (cli("audit", "--check").code, list(tmp_path.glob("ran"))) == (0, [])


def test_a_masked_or_cut_subject_is_settled_by_its_stored_spelling_unless_several_share_it(open_log, audit, cli):
    shop = Shop(log := open_log(actions=ONCE))
    for turn_id, order in zip("abc", (*SECRETS, "x" + "ä" * 200), strict=True):
        play(log, turn_id, (shop.refund, order, TimeoutError()))
    stored = {turn_id: about for turn_id, [about] in listed(audit(log), "about")}

    def settle(subject):
        return cli("settle", "refund", subject, "--no-effect", "--json")

    assert "2 calls have a subject that is stored as" in settle(stored["a"]).err
    assert settle(f"sk-{'c' * 40}").code == 2
    assert [settle(subject).json["turn_id"] for subject in (SECRETS[1], stored["a"], stored["c"])] == ["b", "a", "c"]
    play(log, "later", (shop.refund, SECRETS[0]))
    assert shop.paid[3:] == SECRETS[:1]


def test_a_false_claim_is_listed_with_its_verdict_and_its_turn_shows_each_check(open_log, audit, cli, sql):
    shop = Shop(log := open_log(actions=ACTIONS, model=read_claims))
    guard = log._reply_guard(True, None, None)

    def says(reply):
        return (lambda: guard.review(reply, None, {}, is_final=True),)

    play(log, "lies", (shop.refund, "B22", "Error: closed"), says("I refunded order B22"), says("I refunded it"))
    play(log, "true", (shop.refund, "B23"), says("I refunded order B23"))
    play(log, "own loop", (log.check_reply, "I refunded order B24"), pair=BO)

    found = audit(log)

    assert listed(found, "kind", "tool", "about", "detail") == [
        ("lies", "false_claim", "refund", [], "replaced"),
        ("lies", "false_claim", "refund", ["B22"], "sent_back"),
        ("own loop", "false_claim", "refund", ["B24"], "flagged"),
    ]
    assert found["checked_replies"] == {"passed": 1, "flagged": 1, "sent_back": 1, "replaced": 1}
    assert sql("SELECT count() AS checks, sum(false_claims) AS lies FROM reply_checks") == [{"checks": 4, "lies": 3}]
    assert "Checked replies: 1 flagged, 1 passed, 1 replaced, 1 sent back." in cli("audit").out
    first = "Check 1 of the guard: 1 false claim of 1: refund about B22. The reply was held and sent back to the model."
    page = visitor_of(log)("/turn", ADA, id="lies")
    assert first in cli("turn", "lies").out
    assert first in page.text
    assert "search" not in page.text
    assert "1 claim, none found false. The reply went out." in cli("turn", "true").out
    assert log.search({"where": [{"key": "verdict"}]}, ADA).status != "found"


def test_the_list_is_bounded_and_the_counts_are_not(open_log, cli):
    shop = Shop(log := open_log(actions=ACTIONS))
    play(log, "old", (shop.refund, "B1", TimeoutError()), days_ago=1)
    play(log, "t-1", *[(shop.refund, "B22")] * 31)
    assert log.flush(60)
    assert open_log(actions=ONCE).flush(60)

    out = cli("audit").out

    assert "Repeated actions: 30 (the newest 20; --json lists more)" in out
    assert (out.count("It had already succeeded"), out.count("It timed out."), "31 findings." in out) == (20, 1, True)


def test_the_page_and_grafana_show_the_commands_findings(open_log, audit):
    shop, markup = Shop(log := open_log(actions=ACTIONS, model=read_claims)), "<b>B22"
    play(log, "t-1", (shop.refund, markup), (shop.refund, markup), (log.check_reply, "I refunded order B9"))
    play(log, "t-1", (shop.verify,), (shop.refund, "B23", TimeoutError()), pair=("b/o", "shop"))
    found = audit(log, today={"refund": Action(about="order_id", once=True, requires="verify")})
    visit, grafana = visitor_of(open_log()), Grafana(log.runtime.store).open("audit")

    page, rows = visit("/audit"), grafana.panel("audit", "Findings")

    assert list(found["counts"].values()) == list(map(int, page.figures.values())) == [1, 1, 1, 2]
    assert page.table("repeated-actions")[0][:2] == [f"refund about {markup}", "It had already succeeded in turn t-1."]
    turns = [link.get("href") for link in page.root.iterfind(".//tbody//a[@class='id']")]
    assert (len(turns), "B23" in visit(turns[0]).text, "B23" in visit(turns[1]).text) == (5, True, False)
    assert list(visit("/audit", ("b/o", "shop")).figures.values()) == ["1", "0", "0", "0"]
    assert [(row["kind"], row["time"].isoformat()) for row in rows] == [
        (f["kind"], f["time"]) for f in found["findings"]
    ]
    assert {row["pair"] for row in rows} == set(grafana.options("turn", "pair"))
    assert grafana.panel("audit", "Findings by kind") == [found["counts"] | {"calls": 3, "not_judged": 0}]


def test_a_form_settles_its_own_call_and_neither_a_later_one_nor_for_another_site(open_log, audit):
    shop, client = Shop(log := open_log(actions=ONCE)), client_of(log)
    play(log, "first", (shop.refund, "B22", TimeoutError()))
    form = Page(client.get("/audit")).root.find(".//form[@method='post']")
    fields = {field.get("name"): field.get("value") for field in form.iter("input")}

    def send(effect, **options):
        return client.post(form.get("action"), data=fields | {"effect": effect}, **options)

    assert send("no_effect", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert send("perhaps").status_code == 400
    assert "The call is settled: it had no effect." in Page(send("no_effect")).text
    play(log, "second", (shop.refund, "B22", TimeoutError()))
    stale = Page(send("took_effect"))

    assert (stale.status, "Nothing was saved" in stale.text) == (409, True)
    assert listed(audit(log)) == [("second",)]


def test_the_alerts_fire_for_a_failing_tool_a_false_claim_and_an_old_unsettled_call(open_log):
    shop = Shop(log := open_log(actions=ACTIONS, model=read_claims))

    def firing():
        assert log.flush(60)
        uids = ("tool-failing", "false-claims", "calls-unsettled")
        return [Grafana(log.runtime.store).firing(f"novaberg-{uid}") for uid in uids]

    play(log, "fine", *[(shop.verify,)] * 8, *[(shop.verify, None, "Error")] * 2, (log.check_reply, "Hello"))
    play(log, "young", (shop.refund, "B22", TimeoutError()))
    assert firing() == [{}, {}, {}]
    play(log, "bad", *[(shop.verify, None, "Error")] * 6, (log.check_reply, "I refunded it"))
    play(log, "old", (shop.refund, "B23", TimeoutError()), days_ago=40)

    assert firing() == [{"verify": 50}, {"flagged": 1}, {"refund": 1}]


def test_every_reader_counts_a_once_call_and_a_settled_call_once(engine, open_log, cli, tmp_path):
    shop = Shop(log := open_log(actions=ONCE))
    for turn_id, ends in (("plain", "ok"), ("took", TimeoutError()), ("none", TimeoutError())):
        play(log, turn_id, (shop.refund, turn_id, ends), conversation=turn_id)
    log.settle("refund", "took", ADA, took_effect=True)
    log.settle("refund", "none", ADA, took_effect=True)
    log.settle("refund", "none", ADA, took_effect=False)
    visit, grafana = visitor_of(log), Grafana(log.runtime.store)

    calls, overview = visit("/calls"), visit("/")

    assert (calls.figures["Turns with a failure"], calls.figures["Failed calls"]) == ("1", "1")
    assert calls.table("tools")[0][:3] == ["refund", "3", "1"]
    assert [row[1:3] for row in calls.table("failures-by-cause")] == [["no_effect", "1"]]
    assert "no_effect" in overview.text
    assert "Timeout" not in overview.text
    assert [row[0] for row in visit("/turns", troubled=1).table()] == ["none"]
    assert visit("/turns", failed="refund", cause="TimeoutError").table() == []
    failed = {"plain": [], "took": [], "none": ["refund"]}
    assert {turn["turn_id"]: turn["failed"] for turn in cli("turns", "--json").json} == failed
    assert log.search({"measure": "calls", "group_by": "tool"}, ADA).groups == {"refund": 3}
    for turn_id, status in (("plain", "ok"), ("took", "ok"), ("none", "failed")):
        spans = grafana.open("turn", turn=turn_id).panel("turn", "Waterfall")
        tags = [tag for span in spans if span["serviceName"] == "tool" for tag in span["tags"]]
        assert [tag["value"] for tag in tags if tag["key"] == "status"] == [status]

    for conversation in "abcd":  # fewer failures are not compared
        play(log, None, recorded(log, "refund", "B9", status="failed"), conversation=conversation)
    compared = log.compare("label.turn=took|plain", "label.turn=none|other").differences
    assert {(each.a, each.b) for each in compared if each.key == "failure"} == {(0, 5)}

    play(log, "open", (shop.refund, "open", TimeoutError()))
    assert log.flush(60)
    assert cli("export", tmp_path / "all.jsonl").code == 0
    with engine.empty_store() as other:
        for _ in range(2):
            assert cli("import", tmp_path / "all.jsonl", "--store", other).code == 0
        assert cli("audit", "--json", "--store", other).json == cli("audit", "--json").json
        moved = Shop(there := open_log(actions=ONCE, store=other))
        play(there, "moved", *((moved.refund, order) for order in ("plain", "took", "none", "open")))
        there.close()
    assert moved.paid == ["none"]
