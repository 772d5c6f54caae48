"""The list of turns, and one turn."""

from dataclasses import replace

from starlette.responses import Response

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import IDLE_HOOK, TOOL, Kind, Pair
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns import coverage, listing
from otel_novaberg.turns.judge import JudgedTurn
from otel_novaberg.turns.reply_checks import check_in_words, is_the_guards, reply_checks
from otel_novaberg.turns.story import stories
from otel_novaberg.turns.whole_turn import NoSuchTurn, call_of, owners, whole_turn
from otel_novaberg.web.page.frame import QUERY_SETTINGS, Visit
from otel_novaberg.web.page.waterfall import waterfall

_TURNS_A_PAGE = 50
_MAX_SPANS = 1000
_TOLD_BY_CALLS = (TOOL, "next")  # the choices that would only repeat a list of calls


def show_list(visit: Visit) -> Response:
    page = visit.query.get("page", "1")
    if not (page.isdecimal() and len(page) < 8 and int(page) > 0):
        raise UsageError("The page is a number from 1.")
    offset = (int(page) - 1) * _TURNS_A_PAGE
    query, reader = visit.query, visit.turn_reader()
    failure = (query["failed"], query.get("cause", "")) if "failed" in query else None
    reader = replace(reader, conversation_id=query.get("conversation", "")).where(visit.conditions, failure)
    if query.get("reply", "") not in ("", "held", "flagged"):
        raise UsageError("A reply is `held` or `flagged`.")
    reader = reader.marked(subject=query.get("about", ""), fate=query.get("reply", ""))
    is_a_story = bool(reader.conversation_id or query.get("about"))
    shows_events = is_a_story or failure or query.get("reply") or any(c.tool or c.status for c in reader.conditions)
    path, is_narrowed = query.get("path", ""), bool(reader.filter or reader.conversation_id or visit.all_users)

    def is_wanted(verdict: JudgedTurn) -> bool:
        """Filter by `path`, exactly if `only` is set. Other filters keep background jobs, as the linking counts do."""
        if path:
            return path == verdict.path or (path in verdict.paths and not query.get("only"))
        return is_narrowed or coverage.is_listed(verdict)

    groups, turns, total = listing.turn_page(
        reader, _TURNS_A_PAGE, offset, is_wanted=is_wanted, troubled=bool(query.get("troubled"))
    )
    rows = in_background(lambda: listing.with_troubles(reader, turns, with_failures=not shows_events))
    values = in_background(lambda: listing.main_choices(reader, turns, _TOLD_BY_CALLS if shows_events else ()))
    return visit.render(
        "page/story.html" if is_a_story else "page/turns.html",
        events=stories(reader, turns) if shows_events else None,
        values=values.result(),
        conditions=reader.conditions,
        turns=rows.result(),
        total=total,
        paths=sorted({name for group in groups for name in group.verdict.paths}),
        page=int(page),
        offset=offset,
    )


def show_one(visit: Visit) -> Response:
    if not (turn_id := visit.query.get("id")):
        return visit.redirect("/turns")
    try:
        whole = whole_turn(visit.runtime.store, turn_id, visit.pair, QUERY_SETTINGS, visit.state)
    except NoSuchTurn:
        owner = _other_owner(visit, turn_id)
        return visit.redirect("/turn", id=turn_id, user=owner.user_id, character=owner.character_id)
    all_spans = [
        span
        for span in whole.spans
        if span["kind"] != Kind.SCORE and (span["kind"] != "turn" or span["outcome"]) and not is_the_guards(span)
    ]
    # Of spans that begin together, the longer one holds the other.
    spans = sorted(all_spans, key=lambda span: (span["time"], -(span["duration_ns"] or 0)))[:_MAX_SPANS]
    # As on the command line: beside decisions, log entries and idle hooks are detail.
    briefly = [
        span for span in spans if (span["kind"] != "log" and span["source"] != IDLE_HOOK) or span["outcome"] == "failed"
    ]
    has_decisions = any(span["kind"] == "decision" for span in spans)
    scores = in_background(whole.scores)
    earlier, later = whole.neighbours()
    costs = [call["cost_usd"] for call in whole.calls(Kind.MODEL)]
    return visit.render(
        "page/turn.html",
        turn=whole.summary(),
        verdict=whole.turn.verdict,
        scores=scores.result(),
        error=whole.error(),
        checks=[(check, check_in_words(check)) for check in reply_checks(whole.spans)],
        cost=sum(costs) if costs and None not in costs else None,
        earlier=earlier,
        later=later,
        spans=spans,
        call_of=call_of,
        all_spans=len(all_spans),
        waterfall=waterfall(briefly if has_decisions and not visit.query.get("entries") else spans),
        optional_entries=len(spans) - len(briefly) if has_decisions else 0,
    )


def _other_owner(visit: Visit, turn_id: str) -> Pair:
    """Return the pair that owns the turn. Raise if the address names a user, so as not to lead to another."""
    found = list(owners(visit.runtime.store, turn_id, QUERY_SETTINGS))
    found = [owner for owner in found if owner.user_id] or found
    if "user" in visit.query or visit.pair in found or not found:
        raise NoSuchTurn(f"This pair has no turn {turn_id[:256]!r}.")
    return found[0]
