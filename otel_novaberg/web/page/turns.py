"""The list of turns, and one turn."""

from starlette.responses import Response

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns import coverage, listing
from otel_novaberg.web.page.frame import QUERY_SETTINGS, Visit
from otel_novaberg.web.page.waterfall import waterfall

_TURNS_A_PAGE = 50
_MAX_SPANS = 1000


def show_list(visit: Visit) -> Response:
    page = visit.query.get("page", "1")
    if not (page.isdecimal() and len(page) < 8 and int(page) > 0):
        raise UsageError("The page is a number from 1.")
    offset = (int(page) - 1) * _TURNS_A_PAGE
    path, troubled = visit.query.get("path", ""), bool(visit.query.get("troubled"))
    reader = visit.turn_reader()
    groups, turns, total = listing.turn_page(reader, _TURNS_A_PAGE, offset, path, troubled)
    rows = in_background(lambda: listing.with_troubles(reader, turns))
    return visit.render(
        "page/turns.html",
        values=listing.main_choices(reader, turns),
        turns=rows.result(),
        total=total,
        paths=coverage.paths(groups),
        page=int(page),
        offset=offset,
    )


def show_one(visit: Visit) -> Response:
    if not (turn_id := visit.query.get("id")):
        return visit.redirect("/turns")
    try:
        whole = listing.whole_turn(visit.runtime.store, turn_id, visit.pair, QUERY_SETTINGS)
    except listing.NoSuchTurn:
        owner = _other_owner(visit, turn_id)
        return visit.redirect("/turn", id=turn_id, user=owner.user_id, character=owner.character_id)
    all_spans = [span for span in whole.spans if span["kind"] != "turn" or span["outcome"]]
    # Of spans that begin together, the longer one holds the other.
    spans = sorted(all_spans, key=lambda span: (span["time"], -(span["duration_ns"] or 0)))[:_MAX_SPANS]
    # As on the command line: beside decisions, log entries are detail.
    briefly = [span for span in spans if span["kind"] != "log" or span["outcome"] == "failed"]
    has_decisions = any(span["kind"] == "decision" for span in spans)
    earlier, later = whole.neighbours()
    return visit.render(
        "page/turn.html",
        turn=whole.summary(),
        verdict=whole.turn.verdict,
        earlier=earlier,
        later=later,
        spans=spans,
        all_spans=len(all_spans),
        waterfall=waterfall(briefly if has_decisions and not visit.query.get("entries") else spans),
        optional_entries=len(spans) - len(briefly) if has_decisions else 0,
    )


def _other_owner(visit: Visit, turn_id: str) -> Pair:
    """An address that names no pair leads to the turn's own. One that does never leads to another."""
    owners = list(listing.owners(visit.runtime.store, turn_id, QUERY_SETTINGS))
    owners = [owner for owner in owners if owner.user_id] or owners
    if "user" in visit.query or visit.pair in owners or not owners:
        raise listing.NoSuchTurn(f"This pair has no turn {turn_id[:256]!r}.")
    return owners[0]
