"""Reviews in a real browser."""

from typing import Literal

import pytest

from examples.permit.cases import UNSURE
from examples.permit.office import Office
from otel_novaberg.contracts import Result, checked, close_compensation, review
from otel_novaberg.web.server import create_app
from tests.contracts.support import STATE, Judge, contract, held, routing, states, steps
from tests.page.conftest import client_of
from tests.support.browser import served


@pytest.fixture
def site(log):
    with served(create_app(log.runtime)) as address:
        yield address


def sign(form, button):
    form.get_by_label("Your name").locator("visible=true").last.fill("clerk")
    form.get_by_role("button", name=button).click()


def press(window, button):
    window.get_by_role("button", name=button).click()


def correct(window):
    press(window, "Preview correction")
    press(window, "Save correction")


def test_an_unsure_case_is_held_until_it_is_reviewed_in_the_browser(log, site, tab, tmp_path):
    office = Office(log, tmp_path)
    office.steps[0].calibrate()
    assert office.run("unsure", **UNSURE).step == "responsibility"
    tab.goto(site)
    tab.get_by_role("link", name="Review", exact=True).click()
    card = tab.get_by_role("article", name="responsibility of unsure")

    assert UNSURE["mail"] in card.get_by_role("region", name="Input").inner_text()
    assert card.locator("mark").all_inner_texts() == ["Orchard Park"]
    assert "parks" in card.get_by_role("region", name="Result").inner_text()
    assert office.run("unsure", **UNSURE).step == "responsibility"

    sign(card, "Accept")

    assert "is accepted" in tab.get_by_role("status").inner_text()
    assert card.count() == 0
    assert office.run("unsure", **UNSURE).step == "completeness"
    assert [(one["name"], one["source"]) for one in steps(office.log, "unsure")[0]["reviews"]] == [("clerk", "typed")]


def test_the_case_view_shows_the_chain_and_closes_a_compensation_once(log, site, tab):
    step = checked(log, contract(), Judge(), reads=["mail"], act=lambda action: None, undo="Withdraw it.")
    for mail in ("First mail", "Second mail", "Third mail"):
        state = STATE | step(STATE | {"mail": mail})
    held(checked(log, contract(name="notice", approvals=1), Judge(), reads=["routing"]), state)
    tab.goto(f"{site}/cases")
    tab.get_by_role("link", name="c-1").click()
    first, second = (tab.get_by_role("article").filter(has_text=mail) for mail in ("First mail", "Second mail"))

    rows = [row.split()[:2] for row in tab.locator("tbody tr").all_inner_texts()]
    assert rows == [list(step) for step in states(log)]
    assert first.get_by_role("region", name="It acted on this result").is_visible()

    sign(first, "Mark as done")
    assert "Done by clerk" in first.inner_text()

    close_compensation(log, second.locator("[name=id]").input_value(), by="another clerk")
    sign(second, "Mark as done")
    assert "another clerk had marked this as done already" in tab.locator("main").inner_text()

    tab.goto(f"{site}/case?id=c-1")
    sign(tab.get_by_role("article", name="notice of c-1"), "Reject")
    tab.get_by_role("link", name="Contracts").click()
    figures = " ".join(tab.locator(".panel").filter(has_text="notice, version 1").inner_text().split())
    assert "Automatic share 0% of 1 judgement Correction rate 100% of 1 reviewed" in figures


def test_a_correction_changes_only_what_was_edited_and_a_wrong_one_is_kept_to_mend(log, site, tab):
    class Mixed(Result):
        guests: int
        text: str
        remarks: list[str]

    markup = "\n</textarea><script>alert(1)</script>\u202e\r\n"
    answer = {"guests": 150, "text": markup, "remarks": ["a, b", " c"], "confidence": 1, "evidence": ["<script>"]}
    step = checked(log, contract(output=Mixed, approvals=1), Judge(answer), reads=["mail"])
    state = {"case_id": "a/b?c=<i>", "mail": markup}
    held(step, state)
    tab.goto(f"{site}/review")
    assert "<script>alert(1)</script>" in tab.get_by_role("region", name="Input").inner_text()

    tab.get_by_text("Correct the result").click()
    tab.get_by_label("guests").fill("many")
    sign(tab, "Preview correction")

    assert "guests takes a whole number" in tab.get_by_role("alert").inner_text()
    assert tab.get_by_label("guests").input_value() == "many"
    assert held(step, state).state == "waiting"

    tab.get_by_label("guests").fill("15")
    correct(tab)
    tab.get_by_role("status").get_by_role("link").click()

    assert tab.get_by_role("heading", level=1).inner_text() == "Case a/b?c=<i>"
    assert step(state)["routing"] == answer | {"guests": 15, "open_questions": []}


def test_nobody_signs_a_result_that_changed_since_the_page_was_loaded(log, site, tab, cli):
    step = routing(log, approvals=2)
    held(step)
    tab.goto(f"{site}/review")
    cli("review", "c-1", "--correct", "office=parks", "--reviewer", "another clerk")

    sign(tab, "Accept")

    assert "Look at it again" in tab.get_by_role("alert").inner_text()
    assert held(step, STATE).state == "waiting"


def test_a_form_without_its_revision_saves_nothing(log):
    step, client = routing(log, approvals=1), client_of(log)
    form = {"id": held(step).judgement, "verdict": "accept", "reviewer": "clerk"}
    own_page = {"Origin": "http://localhost"}

    refused = client.post("/review", data=form, headers=own_page)

    assert (refused.status_code, "names no revision" in refused.text) == (400, True)
    assert held(step).state == "waiting"
    client.post("/review", data=form | {"revision": steps(log)[0]["revision"]}, headers=own_page)
    assert step(STATE)


def test_a_queue_shows_one_pair_unless_all_are_asked_for(log, site, tab):
    for town in ("north", "south"):
        with log.turn(town, (town, "desk")):
            southern = held(routing(log, approvals=1), STATE | {"case_id": f"{town}-1"}).judgement

    for address in (f"/judgement?id={southern}", "/case?id=south-1"):
        assert tab.goto(f"{site}{address}&user=north&character=desk").status == 404
    tab.goto(f"{site}/review?user=north&character=desk")
    assert tab.get_by_role("article").count() == 1
    assert "south-1" not in tab.content()

    tab.get_by_role("link", name="Show all pairs").click()
    sign(tab.get_by_role("article", name="routing of south-1"), "Accept")

    assert "south-1 is accepted" in tab.get_by_role("status").inner_text()


class Fee(Result):
    amount: float
    payee: str


@pytest.fixture
def fee(log):
    """A step whose judgement waits."""
    step = routing(log, Judge({"amount": 99.95, "payee": "Mill", "confidence": 1}), output=Fee, approvals=1)
    held(step)
    return step


def open_the_form(tab, address):
    tab.goto(address)
    tab.get_by_label("Your name").fill("second")
    tab.get_by_text("Correct the result").click()


def test_an_old_page_overturns_nothing_and_then_refills_only_the_touched_field(log, site, tab, fee):
    open_the_form(tab, f"{site}/review")
    review(log, "c-1", "reject", reviewer="first")

    tab.get_by_label("amount").fill("80")
    press(tab, "Preview correction")

    assert "first rejected it" in tab.get_by_role("alert").inner_text()
    assert held(fee).state == "rejected"

    review(log, steps(log)[0]["id"], "correct", reviewer="first", changes={"payee": "Park"})
    press(tab, "Preview correction")
    assert "payee is now Park" in tab.get_by_role("alert").inner_text()
    correct(tab)

    assert "amount is 80" in tab.get_by_role("status").inner_text()
    assert fee(STATE)["routing"].items() >= {"amount": 80, "payee": "Park"}.items()


def test_accept_drops_no_edit_and_a_case_shows_that_it_waits_to_be_run(log, site, tab, fee):
    open_the_form(tab, f"{site}/review")
    assert "99.95" in tab.get_by_role("region", name="Result").inner_text()
    tab.get_by_label("amount").fill("80")
    press(tab, "Accept")
    assert "You changed amount" in tab.get_by_role("alert").inner_text()
    assert tab.get_by_label("amount").input_value() == "80"

    review(log, "c-1", "accept", reviewer="first")
    tab.goto(f"{site}/case?id=c-1")
    assert "99.95" in tab.locator("tbody").inner_text()
    assert "not finished" in tab.locator("main").inner_text()
    fee(STATE)
    tab.reload()
    assert "not finished" not in tab.locator("main").inner_text()


def test_back_and_reload_carry_nothing_into_another_judgement(log, site, tab):
    step = routing(log, Judge({"amount": 1, "payee": "Mill", "confidence": 1}), output=Fee, approvals=1)
    for case in ("c-1", "c-2"):
        held(step, STATE | {"case_id": case})
    tab.goto(f"{site}/review")
    first = tab.get_by_role("article", name="routing of c-1")
    first.get_by_text("Correct the result").click()
    first.get_by_label("payee").fill("Park")
    first.get_by_label("Note").fill("Only for the first.")
    sign(first, "Preview correction")
    tab.reload()
    assert "Park instead of Mill" in tab.get_by_role("region", name="What will be saved").inner_text()

    tab.get_by_label("payee").fill("Pond")
    press(tab, "Save correction")
    assert "Pond instead of Mill" in tab.get_by_role("region", name="What will be saved").inner_text()
    assert steps(log)[0]["reviews"] == []
    press(tab, "Save correction")
    tab.go_back()
    assert "out of date" in tab.get_by_role("status").inner_text()
    tab.go_back()
    tab.go_back()

    assert [tab.get_by_label(name).input_value() for name in ("payee", "Note")] == ["Mill", ""]
    sign(tab.get_by_role("article", name="routing of c-2"), "Accept")
    saved = [steps(log, case)[0] for case in ("c-1", "c-2")]
    assert [(one["result"]["payee"], one["reviews"][0]["note"]) for one in saved] == [
        ("Pond", "Only for the first."),
        ("Mill", ""),
    ]


def test_values_that_were_typed_for_another_judgement_or_revision_are_refused(log):
    step, client = routing(log, approvals=1), client_of(log)
    own, other = (held(step, STATE | {"case_id": case}).judgement for case in ("c-1", "c-2"))
    form = {"id": own, "revision": 0, "verdict": "accept", "reviewer": "clerk"}

    for name in (f"{other}.0.note", f"{own}.1.note"):
        assert "belong to another judgement" in client.post("/review", data=form | {name: "Seen."}).text
    client.post("/review", data=form | {f"{own}.0.note": "Seen."})

    assert [one["note"] for one in steps(log)[0]["reviews"]] == ["Seen."]


def test_a_long_result_of_another_pair_is_read_whole_and_corrected_by_keyboard_on_a_phone(log, site, tab):
    class Letter(Result):
        text: str
        copies: list[Literal["police", "transit", "fire"]]

    answer = {"text": "\u8a31" * 39_000, "copies": ["fire", "police"], "confidence": 1}
    for town in ("north", "south"):
        with log.turn(town, (town, "desk")):
            held(routing(log, Judge(answer), output=Letter, approvals=1), STATE | {"case_id": town})
    tab.set_viewport_size({"width": 360, "height": 700})
    for path in ("/review", "/cases", "/contracts", "/case?id=north"):
        tab.goto(site + path)
        assert tab.locator("html").evaluate("page => page.scrollWidth") <= 360
    assert tab.get_by_role("region", name="Result").evaluate("box => box.scrollHeight <= box.clientHeight")

    tab.get_by_label("Your name").focus()
    tab.keyboard.type("clerk")
    for key in ("Enter", *["Tab"] * 4, "Enter", *["Tab"] * 3, "Space", *["Tab"] * 4, "Enter"):
        tab.keyboard.press(key)
    tab.get_by_role("button", name="Save correction").press("Enter")

    assert "north is corrected" in tab.get_by_role("status").inner_text()
    saved = steps(log, "north")[0]["result"]
    assert (saved["copies"], saved["text"]) == (["fire", "police", "transit"], answer["text"])


def test_an_emptied_queue_leads_on_to_the_others(log, cli):
    client, waiting = client_of(log), held(routing(log, approvals=1)).judgement
    routing(log, name="fee")(STATE)

    for shown in (client.get("/review?contract=fee").text, cli("review", "--contract", "fee").out):
        assert ("Nothing waits" in shown, "1 judgement" in shown) == (False, True)
    cli("review", waiting, "--accept")
    assert "Nothing waits" in client.get("/review?contract=fee").text
