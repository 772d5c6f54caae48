"""`pipeline_search` for a person: the answer that the agent would get, and the rows behind it."""

from starlette.responses import Response

from otel_novaberg.search.searcher import Searcher
from otel_novaberg.web.page.frame import View, Visit


def view(searcher: Searcher) -> View:
    def show(visit: Visit) -> Response:
        question = visit.query.get("q", "").strip()
        # Not recorded: following a link must change nothing.
        answer = searcher.answer(question, visit.pair) if question else None
        return visit.render("page/search.html", question=question, answer=answer)

    return show
