"""What every page shares: the pair and period that its address names, and its error pages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache, partial
from http import HTTPStatus
from urllib.parse import parse_qsl, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from otel_novaberg.model.errors import NovabergError, StoreError, StoreUnavailable, UsageError
from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.query.condition_text import read_conditions
from otel_novaberg.query.conditions import Condition
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.connection import Row
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns.reader import StoreState, TurnReader
from otel_novaberg.turns.whole_turn import NoSuchTurn
from otel_novaberg.web.page import formats
from otel_novaberg.web.page.period import PagePeriod, period_of
from otel_novaberg.web.page.templating import FOR_ALL_USERS, templates

_PAIRS_LISTED = 30
_RECENT = "30d"
_CATCH_UP_SECONDS = 1.5
_MAX_FORM_BYTES = 4 * 2**20  # a result under review may have 1 MiB, and a form spells a byte with up to three
QUERY_SETTINGS = {"max_execution_time": 30}
# No script runs here at all, and nothing comes from another host.
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True, kw_only=True)
class PairMenu:
    """The pairs to choose from."""

    pairs: Sequence[Pair] = ()  # those that were last active; none in an empty store
    count: int = 0
    has_several_users: bool = False
    last_active: datetime | None = None
    shortcuts: Sequence[str] = ()  # for `TurnReader`


@dataclass(frozen=True, kw_only=True)
class Visit:
    """One request for a page."""

    request: Request
    runtime: Runtime
    period: PagePeriod
    pair: Pair = NO_PAIR
    all_users: bool = False  # the page is of them, and not of *pair*
    state: StoreState | None = None  # unless the store cannot be read
    menu: PairMenu = field(default_factory=PairMenu)
    form: Mapping[str, str] = field(default_factory=dict)
    caught_up: bool = True

    @property
    def query(self) -> Mapping[str, str]:
        return self.request.query_params

    @property
    def has_data(self) -> bool:
        return bool(self.menu.pairs)

    @property
    def address(self) -> dict[str, object]:
        """What every link carries, so that a bookmark shows the same pair and period."""
        if self.all_users:  # without a period, they open on the recent one
            return self.period.address | {"period": self.period.preset}
        pair = {"user": self.pair.user_id, "character": self.pair.character_id} if self.has_data else {}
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
        given = (self.address | parameters).items()
        query = "&".join(_in_a_url(name, str(value)) for name, value in given if value is not None)
        return f"{path}?{query}" if query else path

    def rows(self, name: str, /, **parameters: object) -> list[Row]:
        """Run a named query with `user_id`, `character_id`, `since`, `until` and `zone` bound."""
        period, zone = self.period, self.runtime.settings.zone
        shared = self.pair._asdict() | {"since": period.since, "until": period.until, "zone": zone.key}
        return self.runtime.store.query(name, settings=QUERY_SETTINGS, **shared | parameters)

    def turn_reader(self) -> TurnReader:
        """Return the reader of the page's turns in its period."""
        assert self.state
        return TurnReader(
            store=self.runtime.store,
            pair=self.scope,
            state=self.state,
            since=self.period.since,
            until=self.period.until,
            zone=self.runtime.settings.zone.key,
            shortcuts=self.menu.shortcuts if self.all_users else (),
            settings=QUERY_SETTINGS,
        )

    def panels(self, *names: str, **parameters: object) -> dict[str, list[Row]]:
        """Run the queries `panels/<name>` side by side, and return their rows by name."""
        reads = {name: in_background(partial(self.rows, f"panels/{name}", **parameters)) for name in names}
        return {name: read.result() for name, read in reads.items()}

    def render(self, template: str, status: int = 200, /, **values: object) -> Response:
        zone = self.runtime.settings.zone
        moment = partial(formats.moment, zone=zone)
        html = templates.get_template(template).render(visit=self, url=self.url, zone=zone, moment=moment, **values)
        return HTMLResponse(html, status, {"Content-Security-Policy": _CONTENT_SECURITY_POLICY})

    def redirect(self, path: str, /, **parameters: object) -> Response:
        return RedirectResponse(self.url(path, **parameters), HTTPStatus.SEE_OTHER)


@lru_cache(maxsize=1024)  # a page's links repeat its pair and its period
def _in_a_url(name: str, value: str) -> str:
    return urlencode({name: value})


View = Callable[[Visit], Response]


def page(path: str, view: View, runtime: Runtime, *, method: str = "GET") -> Route:
    """Return a route that runs *view* in a thread, and turns its errors into pages."""

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_FORM_BYTES:
                break
        return await run_in_threadpool(_answer, view, request, bytes(body), runtime)

    return Route(path, endpoint, methods=[method])


def _answer(view: View, request: Request, body: bytes, runtime: Runtime) -> Response:
    now, zone = datetime.now(UTC), runtime.settings.zone
    visit = Visit(request=request, runtime=runtime, period=period_of({}, now, zone))
    try:
        if len(body) > _MAX_FORM_BYTES:
            raise HTTPException(413, f"A form may hold {_MAX_FORM_BYTES // 2**20} MiB.")
        visit = replace(
            visit,
            period=period_of(visit.query, now, zone),
            form=dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True)),
            caught_up=runtime.catch_up(_CATCH_UP_SECONDS),
        )
        state = in_background(lambda: StoreState.read(runtime.store, QUERY_SETTINGS))
        visit = replace(visit, menu=_read_menu(visit), state=state.result())
        if visit.has_data:
            visit = _with_defaults(visit, now)
            visit = replace(visit, pair=_named_pair(visit))
        return view(visit)
    except (NovabergError, HTTPException) as error:
        status, title = _kind_of(error)
        message = error.detail if isinstance(error, HTTPException) else str(error)
        return visit.render("page/error.html", status, title=title, message=message, code=status)


def _read_menu(visit: Visit) -> PairMenu:
    if not (rows := visit.rows("panels/pairs", limit=_PAIRS_LISTED, with_flags="user" not in visit.query)):
        return PairMenu()
    return PairMenu(
        pairs=[Pair(row["user_id"], row["character_id"]) for row in rows],
        count=rows[0]["all_pairs"],
        has_several_users=rows[0]["real_pairs"] > 1,
        last_active=rows[0]["last_active"],
        shortcuts=[flag for flag in ("all_are_paired", "ids_are_plain") if rows[0].get(flag)],
    )


def _with_defaults(visit: Visit, now: datetime) -> Visit:
    menu, path = visit.menu, visit.request.url.path
    all_users = menu.has_several_users and path in FOR_ALL_USERS and not {"user", "character"} & set(visit.query)
    recent = period_of({"period": _RECENT}, now, visit.runtime.settings.zone)
    is_active = menu.last_active is not None and menu.last_active >= recent.since
    names_no_period = not any(visit.query.get(name) for name in ("period", "from", "to"))
    period = recent if all_users and is_active and names_no_period and path == "/" else visit.period
    return replace(visit, pair=menu.pairs[0], all_users=all_users, period=period)


def _named_pair(visit: Visit) -> Pair:
    """Return the last active pair that matches the address's `user` and `character`, either of which may be absent."""
    query = visit.query
    for pair in visit.menu.pairs:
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
