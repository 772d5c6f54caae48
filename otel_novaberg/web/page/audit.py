"""The audit's findings, and the form that settles a call."""

from starlette.responses import Response

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import OperatorPair
from otel_novaberg.turns.audit import KINDS, audit, explained
from otel_novaberg.web.page.frame import QUERY_SETTINGS, Visit

_MAX_ROWS = 50  # of each kind
_EFFECTS = {"took_effect": True, "no_effect": False}


def show(visit: Visit, problem: str | None = None) -> Response:
    found = audit(visit.runtime, visit.scope, visit.period.since, visit.period.until, _MAX_ROWS, QUERY_SETTINGS)
    return visit.render(
        "page/audit.html", 409 if problem else 200, found=found, kinds=KINDS, explained=explained, problem=problem
    )


def settle(visit: Visit) -> Response:
    """Settle the call that the form was made for, unless it has ended or been settled since."""
    form = visit.form
    if form.get("effect") not in _EFFECTS or not form.get("call"):
        raise UsageError("The form must name a call, and say whether it took effect.")
    pair, took_effect = OperatorPair(form.get("user", ""), form.get("character", "")), _EFFECTS[form["effect"]]
    try:
        visit.runtime.settle(form.get("tool", ""), None, pair, took_effect=took_effect, call=form["call"])
    except UsageError:
        return show(visit, "Nothing was saved, as that call has changed or been settled since you opened the page.")
    return visit.redirect("/audit", saved=form["effect"])
