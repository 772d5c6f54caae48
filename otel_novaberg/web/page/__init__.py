"""The page: the dashboards' panels without Grafana, rendered on the server and free of scripts."""

from pathlib import Path

from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from otel_novaberg.recording.runtime import Runtime
from otel_novaberg.web.page.frame import page


def routes(runtime: Runtime) -> list[BaseRoute]:
    return [
        page("/", lambda visit: visit.render("page/empty.html"), runtime),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
    ]
