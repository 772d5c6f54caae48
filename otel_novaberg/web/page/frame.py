"""What every page shares: the pair and period that its address names, its templates, and its error pages."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import jinja2
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from otel_novaberg.model.errors import NovabergError, StoreError, StoreUnavailable, UsageError
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import GAP, counted, dollars, exactly, percent
from otel_novaberg.turns.condition_text import read_conditions, spelled
from otel_novaberg.turns.conditions import Condition
from otel_novaberg.turns.reader import TurnReader
from otel_novaberg.turns.whole_turn import NoSuchTurn
from otel_novaberg.web.page import formats
from otel_novaberg.web.page.period import PRESETS, Period, period_of

NAVIGATION = {
    "/": "Overview",
    "/calls": "Calls",
    "/turns": "Turns",
    "/compare": "Compare",
    "/repertoire": "Repertoire",
    "/intentions": "Intentions",
    "/review": "Review",
}

# These open on all users, unless their address names a pair or the store has only one.
FOR_ALL_USERS = ("/", "/calls", "/turns", "/compare", "/search")

_PAIRS_LISTED = 30
_RECENT = "30d"
_CATCH_UP_SECONDS = 1.5
_MAX_FORM_BYTES = 64 * 1024
_QUERIES_AT_ONCE = 4
QUERY_SETTINGS = {"max_execution_time": 30}
_HEADERS = {
    # No script runs here at all, and nothing comes from another host.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
}

# `page/base.html` is `web/page/templates/base.html`, and so for each section beside this one.
_templates = jinja2.Environment(
    loader=jinja2.PrefixLoader(
        {
            folder.parent.name: jinja2.FileSystemLoader(folder)
            for folder in Path(__file__).parents[1].glob("*/templates")
        }
    ),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=formats.shown,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    function.__name__: function
    for function in (
        *(percent, counted, formats.number, formats.compact, formats.signed, formats.duration, formats.day),
        *(formats.elapsed, formats.breakable, exactly, dollars, formats.indented, formats.in_a_line, formats.columns),
    )
}
_templates.globals |= {
    "NAVIGATION": NAVIGATION,
    "PRESETS": PRESETS,
    "GAP": GAP,
    "FOR_ALL_USERS": FOR_ALL_USERS,
    "condition": spelled,
}


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One request for a page."""

    request: Request
    runtime: Runtime
    period: Period
    pair: Pair = NO_PAIR
    all_users: bool = False  # the page is of them, and not of *pair*
    pairs: list[Pair] = field(default_factory=list)  # those that were last active; none in an empty store
    pair_count: int = 0
    has_several_users: bool = False
    form: Mapping[str, str] = field(default_factory=dict)
    caught_up: bool = True

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query_params

    @property
    def address(self) -> dict[str, object]:
        """What every link carries, so that a bookmark shows the same pair and period."""
        if self.all_users:  # without a period, they open on the recent one
            return self.period.address | {"period": self.period.preset}
        pair = {"user": self.pair.user_id, "character": self.pair.character_id} if self.pairs else {}
        return pair | self.period.address

    @property
    def scope(self) -> Pair | None:
        return None if self.all_users else self.pair

    @property
    def conditions(self) -> list[Condition]:
        """The filter in the address."""
        conditions, period = read_conditions(self.query.get("where", ""))
        if period:
            raise UsageError("A filter has no period. Choose one with the buttons above.")
        return conditions

    def url(self, path: str, /, **parameters: object) -> str:
        """Return the address of *path* for this pair and period. A parameter that is None is left out."""
        query = urlencode({name: value for name, value in (self.address | parameters).items() if value is not None})
        return f"{path}?{query}" if query else path

    def rows(self, name: str, /, **parameters: object) -> list[Row]:
        """Run a named query with `user_id`, `character_id`, `since`, `until` and `zone` bound."""
        period, zone = self.period, self.runtime.settings.zone
        shared = self.pair._asdict() | {"since": period.since, "until": period.until, "zone": zone.key}
        return self.runtime.store.query(name, settings=QUERY_SETTINGS, **shared | parameters)

    def turn_reader(self) -> TurnReader:
        """Return the reader of the page's turns in its period."""
        period = {"since": self.period.since, "until": self.period.until, "zone": self.runtime.settings.zone.key}
        return TurnReader.open(self.runtime.store, self.scope, settings=QUERY_SETTINGS, **period)

    def panels(self, *names: str, **parameters: object) -> dict[str, list[Row]]:
        """Run the queries `panels/<name>` side by side, and return their rows by name."""
        with ThreadPoolExecutor(_QUERIES_AT_ONCE) as pool:
            return dict(
                zip(names, pool.map(lambda name: self.rows(f"panels/{name}", **parameters), names), strict=True)
            )

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        zone = self.runtime.settings.zone
        moment = partial(formats.moment, zone=zone)
        html = _templates.get_template(template).render(visit=self, url=self.url, zone=zone, moment=moment, **values)
        return HTMLResponse(html, status, _HEADERS)

    def redirect(self, path: str, /, **parameters: object) -> Response:
        return RedirectResponse(self.url(path, **parameters), HTTPStatus.SEE_OTHER)


View = Callable[[Visit], Response]


def page(path: str, view: View, runtime: Runtime, *, method: str = "GET") -> Route:
    """Return a route that runs *view* in a thread, and turns its errors into pages."""

    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MAX_FORM_BYTES:
                break
        return await run_in_threadpool(_answer, view, request, body, runtime)

    return Route(path, endpoint, methods=[method])


def _answer(view: View, request: Request, body: bytes, runtime: Runtime) -> Response:
    now, zone = datetime.now(UTC), runtime.settings.zone
    visit = Visit(request=request, runtime=runtime, period=period_of({}, now, zone))
    try:
        if len(body) > _MAX_FORM_BYTES:
            raise HTTPException(413, f"A form may hold {_MAX_FORM_BYTES // 1024} KiB.")
        visit = replace(
            visit,
            period=period_of(visit.query, now, zone),
            form=dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)),
            caught_up=runtime.catch_up(_CATCH_UP_SECONDS),
        )
        if listed := visit.rows("panels/pairs", limit=_PAIRS_LISTED):
            visit = _with_pairs(visit, listed, now)
            visit = replace(visit, pair=_named_pair(visit))
        return view(visit)
    except (NovabergError, HTTPException) as error:
        status, title = _kind_of(error)
        message = error.detail if isinstance(error, HTTPException) else str(error)
        return visit.render("page/error.html", status, title=title, message=message, code=status)


def _with_pairs(visit: Visit, listed: list[Row], now: datetime) -> Visit:
    pairs, several = [Pair(row["user_id"], row["character_id"]) for row in listed], listed[0]["real_pairs"] > 1
    all_users = several and visit.request.url.path in FOR_ALL_USERS and not {"user", "character"} & set(visit.query)
    recent = period_of({"period": _RECENT}, now, visit.runtime.settings.zone)
    is_active = bool(listed[0]["last_active"]) and listed[0]["last_active"] >= recent.since
    names_no_period = not any(visit.query.get(name) for name in ("period", "from", "to"))
    return replace(
        visit,
        pair=pairs[0],
        pairs=pairs,
        pair_count=listed[0]["all_pairs"],
        has_several_users=several,
        all_users=all_users,
        period=recent
        if all_users and is_active and names_no_period and visit.request.url.path == "/"
        else visit.period,
    )


def _named_pair(visit: Visit) -> Pair:
    """Where the address leaves a half out, the pair that was last active fills it in."""
    query = visit.query
    for pair in visit.pairs:
        if (query.get("user", pair.user_id), query.get("character", pair.character_id)) == pair:
            return pair
    halves = {name: query[name] for name in ("user", "character") if name in query}
    for row in visit.rows("panels/pairs", **halves, **{f"names_{name}": True for name in halves}, limit=1):
        return Pair(row["user_id"], row["character_id"])
    raise HTTPException(404, "The store holds nothing of this pair.")


def _kind_of(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, HTTPStatus(error.status_code).phrase.capitalize()
        case NoSuchTurn():
            return 404, "Not found"
        case StoreUnavailable():
            return 503, "The store is down"
        case StoreError():
            return 503, "The store cannot answer"
        case UsageError():
            return 400, "That does not work"
    return 409, "That cannot be done"
