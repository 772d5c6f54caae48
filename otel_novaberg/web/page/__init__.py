"""The page: the dashboards' panels without Grafana, rendered on the server and free of scripts."""

from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from otel_novaberg.runtime import Runtime
from otel_novaberg.web.page import activity, audit, compare, intentions, overview, repertoire, search, turns
from otel_novaberg.web.page.frame import View, Visit, page


def routes(runtime: Runtime) -> list[BaseRoute]:
    """Return the page's routes. The last one matches every address, so they go after any others."""
    views = {
        "/": lambda visit: activity.show(visit) if visit.all_users else overview.show(visit),
        "/calls": activity.show,
        "/audit": audit.show,
        "/compare": compare.show,
        "/repertoire": repertoire.show,
        "/turns": turns.show_list,
        "/turn": turns.show_one,
        "/intentions": intentions.show_list,
        "/intention": intentions.show_one,
        "/search": search.view(runtime),
    }
    return [
        *(page(path, _unless_empty(view), runtime) for path, view in views.items()),
        page("/intention", intentions.switch, runtime, method="POST"),
        page("/audit", audit.settle, runtime, method="POST"),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
        page("/{address:path}", _no_such_page, runtime),
    ]


def _unless_empty(view: View) -> View:
    return lambda visit: view(visit) if visit.has_data else visit.render("page/empty.html")


def _no_such_page(_: Visit) -> Response:
    raise HTTPException(404, "There is no page at this address.")
