"""The options that subcommands share, and the store and pair that they name.

A command asks for a group of options by a parameter of the group's type, such as `options: Options`.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, is_dataclass
from functools import wraps
from typing import Annotated

import typer

from otel_novaberg.cli.output import show_json
from otel_novaberg.erase import finish_erasures
from otel_novaberg.files.waiting_spans import take_over_waiting_spans
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.record import NO_PAIR, OperatorPair, Pair
from otel_novaberg.model.settings import Settings
from otel_novaberg.runtime import Runtime
from otel_novaberg.spool.delivery import ship_spool
from otel_novaberg.store.profiles import chosen_profile
from otel_novaberg.store.store import Store
from otel_novaberg.support.ids import checked_pair
from otel_novaberg.turns import listing

NO_DATA_HINT = "Record with connect(), run `otel-novaberg import FILE`, or try `otel-novaberg demo`."

_PAIRS_NAMED = 8


def _validate_encoding(name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except (LookupError, UnicodeError):
        raise UsageError(f"--encoding {name} is not known. Use a name such as cp1252, mac-roman or cp850.") from None
    return name


Encoding = Annotated[
    str | None,
    typer.Option(callback=_validate_encoding, help="The encoding of a file that is not Unicode: cp1252, say."),
]


@dataclass
class StoreOptions:
    store: Annotated[
        str | None, typer.Option(help="The store's folder or URL. Default: NOVABERG_STORE, else your data folder.")
    ] = None
    profile: Annotated[
        str | None, typer.Option(help="A profile's name or TOML file. Default: the one that the store last used.")
    ] = None

    def runtime(self) -> Runtime:
        """Return a runtime without opening its store, which may be down or missing."""
        settings = Settings.load(store=self.store)
        runtime = Runtime(settings, chosen_profile(settings, self.profile))
        runtime.location.check_user()
        runtime.profile_is_named = self.profile is not None
        return runtime

    @contextmanager
    def opened(self, *, create: bool = False) -> Iterator[Runtime]:
        """Open the store, with all that has been spooled for it. Without *create*, a mistyped folder is not made."""
        with closing(self.runtime()) as runtime:
            home = runtime.location.home
            if runtime.settings.has_store and not (create or runtime.location.exists or home.is_dir()):
                raise NovabergError(f"There is no store at {home}. {NO_DATA_HINT}")
            take_over_waiting_spans(runtime)
            finish_erasures(runtime.store)
            ship_spool(runtime.store)
            yield runtime


@dataclass
class ReportOptions(StoreOptions):
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False

    def report(self, result: object, show_as_text: Callable[[], None]) -> None:
        """Print *result* with --json, and else as text."""
        if self.as_json:
            show_json(result)
        else:
            show_as_text()


@dataclass
class PairOptions:
    user: Annotated[str | None, typer.Option(help="The pair's user id. Not needed if the store has one pair.")] = None
    character: Annotated[str | None, typer.Option(help="The agent's id. With --user, it names a pair.")] = None

    def named_pair(self) -> Pair | None:
        """Return the pair that --user and --character name, or None if both are left out."""
        if self.user is None and self.character is None:
            return None
        if not (self.user and self.character):
            raise UsageError("A pair is both ids or neither: pass --user and --character.")
        pair = OperatorPair(self.user, self.character)
        return checked_pair(pair, Limits(id_chars=max(len(self.user), len(self.character))))

    def chosen_pair(self, store: Store) -> Pair | None:
        """Return the pair that was named, or else the only one that is no experiment's arm. None if there is none."""
        if pair := self.named_pair():
            return pair
        pairs = [pair for pair in listing.pairs(store) if not arm_labels(pair)]
        if len(pairs) > 1:
            names = ", ".join("/".join(pair) for pair in pairs[:_PAIRS_NAMED])
            more = ", …" if len(pairs) > _PAIRS_NAMED else ""
            raise UsageError(
                f"The store holds {len(pairs)} pairs ({names}{more}). Name one: --user USER --character AGENT."
            )
        return OperatorPair(*pairs[0]) if pairs else None

    def required_pair(self, store: Store) -> Pair:
        if pair := self.chosen_pair(store):
            return pair
        raise NovabergError(f"The store {store.location} holds no pair yet. {NO_DATA_HINT}")


@dataclass
class Options(ReportOptions, PairOptions):
    """--user, --character, --store, --profile and --json."""


@dataclass
class FilterOptions(Options):
    """For a command that reads the whole store unless a pair is named."""

    user: Annotated[str | None, typer.Option(help="Only this user, with --character. Default: all pairs.")] = None


@dataclass
class WideOptions(Options):
    all_users: Annotated[bool, typer.Option("--all-users", help="Read all pairs together, not just one.")] = False

    def scope(self, store: Store) -> Pair | None:
        """Return None for all users, else the chosen pair. A store without any gives the empty pair."""
        if self.all_users and self.named_pair():
            raise UsageError("Pass --all-users or a pair, and not both.")
        return None if self.all_users else self.chosen_pair(store) or NO_PAIR


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each dataclass parameter of *command* by its fields, since Typer reads only a flat signature."""
    own = inspect.signature(command).parameters
    groups = {name: parameter.annotation for name, parameter in own.items() if is_dataclass(parameter.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @wraps(command)
    def call(**given: object) -> None:
        built = {name: own[name].annotation(**{key: given.pop(key) for key in fields[name]}) for name in groups}
        command(**built, **given)

    flat = [*(own[name] for name in own if name not in groups), *(p for each in fields.values() for p in each.values())]
    call.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return call
