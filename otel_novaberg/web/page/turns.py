"""The list of turns, and one turn."""

from collections import defaultdict
from datetime import timedelta

from starlette.responses import Response

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Pair
from otel_novaberg.store.connection import Row
from otel_novaberg.store.reports import NoSuchTurn
from otel_novaberg.web.page.frame import Visit
from otel_novaberg.web.page.waterfall import waterfall

_TURNS_A_PAGE = 50
_MAX_SPANS = 1000


def show_list(visit: Visit) -> Response:
    page = visit.query.get("page", "1")
    if not (page.isdecimal() and len(page) < 8 and int(page) > 0):
        raise UsageError("The page is a number from 1.")
    offset = (int(page) - 1) * _TURNS_A_PAGE
    path, troubled = visit.query.get("path", ""), bool(visit.query.get("troubled"))
    panels = visit.panels("turns", "paths", limit=_TURNS_A_PAGE, offset=offset, path=path, troubled=troubled)
    return visit.render(
        "page/turns.html", **panels, values=_chosen_in(visit, panels["turns"]), page=int(page), offset=offset
    )


def show_one(visit: Visit) -> Response:
    if not (turn_id := visit.query.get("id")):
        return visit.redirect("/turns")
    panels = visit.panels("turn", "turn_spans", turn_id=turn_id, limit=_MAX_SPANS)
    if not panels["turn"]:
        owner = _other_owner(visit, turn_id)
        return visit.redirect("/turn", id=turn_id, user=owner.user_id, character=owner.character_id)
    spans = panels["turn_spans"]
    # As on the command line: beside decisions, log entries are detail.
    briefly = [span for span in spans if span["kind"] != "log" or span["outcome"] == "failed"]
    has_decisions = any(span["kind"] == "decision" for span in spans)
    return visit.render(
        "page/turn.html",
        turn=panels["turn"][0],
        spans=spans,
        waterfall=waterfall(briefly if has_decisions and not visit.query.get("entries") else spans),
        optional_entries=len(spans) - len(briefly) if has_decisions else 0,
    )


def _chosen_in(visit: Visit, turns: list[Row]) -> dict[str, dict[str, list[str]]]:
    chosen: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    if turns:
        since, until = turns[-1]["time"], turns[0]["time"] + timedelta(seconds=1)
        for row in visit.rows("panel_turn_values", since=since, until=until, turn_ids=[t["turn_id"] for t in turns]):
            chosen[row["turn_id"]][row["dimension"]] = row["chosen"]
    return chosen


def _other_owner(visit: Visit, turn_id: str) -> Pair:
    """An address that names no pair leads to the turn's own. One that does never leads to another."""
    owners = [Pair(row["user_id"], row["character_id"]) for row in visit.rows("turn_owners", turn_id=turn_id)]
    owners = [owner for owner in owners if owner.user_id] or owners
    if "user" in visit.query or visit.pair in owners or not owners:
        raise NoSuchTurn(f"This pair has no turn {turn_id[:256]!r}.")
    return owners[0]
