"""Two groups of conversations side by side."""

from starlette.responses import Response

from otel_novaberg.turns import comparison_text
from otel_novaberg.turns.compare import compare, group_of
from otel_novaberg.web.page.frame import Visit

_OTHERS_SHOWN = 15


def show(visit: Visit) -> Response:
    a, b, reader = visit.query.get("a", ""), visit.query.get("b", ""), visit.turn_reader()
    if not (a or b):
        return visit.render("page/compare.html", found=None, suggestions=reader.query("compare/suggestions"))
    zone = visit.runtime.settings.zone
    found = compare(reader, group_of(a, zone), group_of(b, zone))
    return visit.render("page/compare.html", found=found, shown=found.clearest(_OTHERS_SHOWN), words=comparison_text)
