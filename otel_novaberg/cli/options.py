"""The options that subcommands share, and the store and pair that they name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Annotated

import typer

from otel_novaberg.model.arms import arm_labels
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import Pair
from otel_novaberg.model.settings import Settings
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.drain import drain
from otel_novaberg.store import reports
from otel_novaberg.store.profiles import chosen_profile
from otel_novaberg.store.store import Store
from otel_novaberg.support.ids import checked_pair

StoreOption = Annotated[
    str | None,
    typer.Option("--store", help="A folder or a ClickHouse URL. Default: NOVABERG_STORE, else your data folder."),
]
ProfileOption = Annotated[
    str | None, typer.Option("--profile", help="A name or a TOML path. Default: the one that the store last used.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
UserOption = Annotated[str | None, typer.Option("--user", help="The pair's user id. Not needed with just one pair.")]
CharacterOption = Annotated[str | None, typer.Option("--character", help="The pair's character id.")]

NO_DATA_HINT = "Record with connect(), run `otel-novaberg import FILE`, or try `otel-novaberg demo`."

_PAIRS_NAMED = 8


class NoStore(NovabergError):
    pass


def runtime_for(store: str | None, profile: str | None) -> Runtime:
    """This needs no store that works."""
    settings = Settings.load(store=store)
    return Runtime(settings, chosen_profile(settings, profile))


@contextmanager
def opened(store: str | None, profile: str | None, *, create: bool = False) -> Iterator[Runtime]:
    """Open the store, with all that has been spooled for it. Without *create*, a mistyped folder is not made."""
    with closing(runtime_for(store, profile)) as runtime:
        home = runtime.location.home
        if runtime.settings.has_store and not (create or runtime.location.exists or home.is_dir()):
            raise NoStore(f"There is no store at {home}. {NO_DATA_HINT}")
        drain(runtime.store)
        yield runtime


def named_pair(user: str | None, character: str | None) -> Pair | None:
    if user is None and character is None:
        return None
    if not (user and character):
        raise UsageError("A pair is both ids or neither: pass --user and --character.")
    return checked_pair((user, character), Limits(id_chars=max(len(user), len(character))))


def chosen_pair(store: Store, user: str | None, character: str | None) -> Pair | None:
    """Return the pair that was named, or else the only one that is no experiment's arm. None if there is none."""
    if pair := named_pair(user, character):
        return pair
    pairs = [pair for pair in reports.pairs(store) if not arm_labels(pair)]
    if len(pairs) > 1:
        names = ", ".join(f"{pair.user_id}/{pair.character_id}" for pair in pairs[:_PAIRS_NAMED])
        more = ", …" if len(pairs) > _PAIRS_NAMED else ""
        raise UsageError(f"The store holds {len(pairs)} pairs ({names}{more}). Name one: --user U --character C.")
    return pairs[0] if pairs else None


def required_pair(store: Store, user: str | None, character: str | None) -> Pair:
    if pair := chosen_pair(store, user, character):
        return pair
    raise NoStore(f"The store {store.location} holds no pair yet. {NO_DATA_HINT}")
