"""The search box: it finds a user, conversation, turn or subject, or gives the answer that the agent would get."""

from starlette.responses import Response

from otel_novaberg.reflection.self_report import searcher_of
from otel_novaberg.runtime import Runtime
from otel_novaberg.search.answer import Status
from otel_novaberg.store.connection import Row
from otel_novaberg.turns import listing
from otel_novaberg.web.page.frame import QUERY_SETTINGS, View, Visit

_IDS_LISTED = 20
_PLACES = {
    "user": ("/", ""),
    "conversation": ("/turns", "conversation"),
    "subject": ("/turns", "about"),
    "turn": ("/turn", "id"),
}


def view(runtime: Runtime) -> View:
    searcher = searcher_of(runtime)

    def show(visit: Visit) -> Response:
        question = visit.query.get("q", "").strip()
        may_be_an_id = 0 < len(question) <= runtime.settings.limits.id_chars and not question.endswith("?")
        ids = listing.find(runtime.store, question, _IDS_LISTED, QUERY_SETTINGS) if may_be_an_id else []
        if len(exact := [row for row in ids if row["is_exact"]]) == 1:
            path, parameters = _address(exact[0])
            return visit.redirect(path, **parameters)
        # It is not recorded, as following a link changes nothing.
        answer = searcher.answer(question, visit.scope, else_period=visit.period.words) if question else None
        links = [(row, visit.url(path, **parameters)) for row in ids for path, parameters in [_address(row)]]
        is_only_an_id = ids and answer and answer.status not in (Status.FOUND, Status.NONE)
        return visit.render(
            "page/search.html",
            question=question,
            links=links,
            is_no_id=may_be_an_id and not ids,
            is_cut=len(ids) == _IDS_LISTED,
            answer=None if is_only_an_id else answer,
        )

    return show


def _address(found: Row) -> tuple[str, dict[str, object]]:
    whose = {"user": found["user_id"], "character": found["character_id"], "period": None, "from": None, "to": None}
    path, name = _PLACES[found["what"]]
    return path, whose | ({name: found["id"]} if name else {})
