"""`pipeline_search` for a person: the answer that the agent would get, and the rows behind it."""

from starlette.responses import Response

from otel_novaberg.web.page.frame import Visit


def show(visit: Visit) -> Response:
    return visit.render("page/error.html", title="Search", message="", code=404)
