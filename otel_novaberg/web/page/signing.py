"""The name under which a person decides something on the page. It is taken on trust, and kept in a cookie."""

from urllib.parse import quote, unquote

from starlette.responses import Response

from otel_novaberg.contracts import cases
from otel_novaberg.contracts.judgement import Signature
from otel_novaberg.model.errors import UsageError
from otel_novaberg.web.page.frame import Visit

_COOKIE = "reviewer"


def known_name(visit: Visit) -> str:
    return visit.form.get("reviewer") or unquote(visit.request.cookies.get(_COOKIE, ""))


def signature(visit: Visit, note_field: str = "note") -> Signature:
    if name := visit.form.get("reviewer", "").strip():
        return cases.sign(visit.runtime, name, "typed", visit.form.get(note_field, ""))
    raise UsageError("Enter your name.")


def with_name_cookie(visit: Visit, response: Response) -> Response:
    response.set_cookie(_COOKIE, quote(visit.form["reviewer"].strip()), httponly=True, samesite="strict")
    return response
