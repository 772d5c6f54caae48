"""Which of a reply's claims the rows bear out. A scripted model lists the claims."""

from functools import cache, partial

import pytest

from otel_novaberg import connect
from otel_novaberg.testing import capture
from tests.support.calls import call

CY = ("cy", "desk")
REFUNDED, REPLY = [{"tool": "issue_refund", "status": ["ok"]}], "Here is what I did."


class Desk:
    """A log whose model lists the `claims` that a test has set."""

    def __init__(self, address):
        self.log, self.claims, self.prompts = connect(address, "langgraph", model=self.read), (), []
        self.answer = cache(partial(self.log.search, "Which tools did you use?", CY))

    def read(self, prompt, schema):
        self.prompts.append(prompt)
        return {"statements": [{"quote": "what I did", "happened": True} | claim for claim in self.claims]}


@pytest.fixture(scope="module")
def desk(engine):
    with engine.empty_store() as address, (desk := Desk(address)).log as log:
        for endings in (("ok", "failed"), ("ok", "ok"), ()):
            with log.turn(pair=CY):
                log.decision("model")
                call(log, "cancel_order", "not_run", "rejected")
                for ending in endings:
                    call(log, "issue_refund", ending)
        assert log.flush(60)
        yield desk


def checked(desk, *claims, period=None):
    desk.claims, desk.prompts = claims, []
    return desk.log.check_reply(REPLY, desk.answer(period))


@pytest.mark.parametrize(
    ("claim", "is_true"),
    [
        ({"where": REFUNDED}, True),
        ({"where": REFUNDED, "happened": False}, False),
        ({"where": REFUNDED, "count": 3}, True),
        ({"where": REFUNDED, "count": 4}, False),
        ({"where": [{"tool": "cancel_order", "status": ["ok"]}]}, False),
        ({"where": [{"tool": "cancel_order", "status": ["ok"]}], "happened": False}, True),
    ],
)
def test_a_claim_is_held_against_a_search_of_its_own(desk, claim, is_true):
    backing = checked(desk, claim)

    assert (backing.share, len(backing.unbacked)) == (int(is_true), int(not is_true))


def test_a_claim_is_checked_in_the_period_that_was_asked_about(desk):
    assert checked(desk, {"where": REFUNDED}, period="last turn").unbacked


def test_what_the_log_cannot_tell_is_unchecked_and_not_backed(desk):
    backing = checked(
        desk, {"where": REFUNDED}, {"where": [{"tool": "send_flowers"}]}, {"where": []}, {"where": REFUNDED, "count": 2}
    )

    assert (backing.share, backing.unbacked, len(backing.unchecked)) == (0.25, [], 3)


def test_a_quote_that_the_reply_lacks_is_no_claim_and_the_model_sees_no_row(desk):
    assert checked(desk, {"where": REFUNDED, "quote": "I paid"}).share is None
    assert desk.prompts
    assert not any("rejected" in prompt for prompt in desk.prompts)


def test_without_a_model_or_a_claim_nothing_is_backed_or_flagged(desk):
    with capture() as without_a_model:
        for backing in (checked(desk), without_a_model.check_reply("I refunded it.", desk.answer(None))):
            assert (backing.share, backing.unbacked) == (None, [])


def test_the_backed_share_is_recorded(desk):
    checked(desk, {"where": REFUNDED}, {"where": REFUNDED, "count": 9}, {"where": REFUNDED}, {"where": REFUNDED})

    assert desk.log.flush(60)
    shares = desk.log.runtime.store.connection.rows("SELECT choice['backed_share'] AS share FROM raw_spans")
    assert {"share": "0.75"} in shares
