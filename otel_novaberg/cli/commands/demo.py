import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from otel_novaberg.cli import demo_examples
from otel_novaberg.cli.commands.serve import OTLP_HTTP_PORT
from otel_novaberg.cli.options import StoreOptions
from otel_novaberg.cli.output import tell
from otel_novaberg.log import PipelineLog, connect
from otel_novaberg.model.errors import UsageError, needs_extra
from otel_novaberg.model.profile import Action
from otel_novaberg.model.settings import data_folder
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.profiles.loading import ProfileSource
from otel_novaberg.store.store import Store

_PROFILE = "novaberg"


class Example(StrEnum):
    SUPPORT = "support"
    TRIALS = "trials"


@dataclass(frozen=True)
class _Demo:
    is_played: Callable[[Store], bool]
    show: Callable[[PipelineLog, bool], None]
    profile: ProfileSource
    reflection: Mapping[str, object] | None = None
    actions: Mapping[str, Action] | None = None
    reader: object = None  # of the agent's replies; it could not answer the page's questions
    play_past: Callable[[str, Callable[[str], None]], None] | None = None  # with a log of its own


def command(
    example: Annotated[
        Example | None,
        typer.Option(help="Play another agent. support: the guard, and a regression. trials: two intentions."),
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then show the page on the demo's data.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For --serve. 0 takes a free one.")] = OTLP_HTTP_PORT,
    store: Annotated[
        str | None, typer.Option("--store", help="An empty store. Default: a folder of the demo's own, made anew.")
    ] = None,
    profile: Annotated[str, typer.Option("--profile", help="A name or a TOML path.")] = _PROFILE,
) -> None:
    """Play a simulated agent on a real store. By default it is a German-speaking companion."""
    if example and profile != _PROFILE:
        raise UsageError(f"The example {example} has its own profile. Leave out --profile.")
    demo = _demo(example, profile)
    if serve:
        with needs_extra("serve"):
            from otel_novaberg.web import server
    if store is None:
        store = str(data_folder() / (f"demo-{example}" if example else "demo"))
        shutil.rmtree(store, ignore_errors=True)
    with StoreOptions(store, _PROFILE).opened(create=True) as runtime:
        played_before = demo.is_played(runtime.store)
    if demo.play_past and not played_before:
        demo.play_past(store, tell)
    opened = partial(connect, store, demo.profile, reflection=demo.reflection, actions=demo.actions)
    with opened(model=demo.reader) as log:
        demo.show(log, played_before)
    if serve:
        with opened() as log:
            server.serve(log.runtime, "127.0.0.1", port, on_listening=lambda url: tell(f"\nPage: {url}/"))


def _demo(example: Example | None, profile: str) -> _Demo:
    # The imports are here, as the help imports this module and must work without the extras.
    if example is Example.SUPPORT:
        with needs_extra("langchain"):
            from otel_novaberg.demo.support.history import is_played, play
            from otel_novaberg.demo.support.model import read_claims
            from otel_novaberg.demo.support.shop import ACTIONS
        return _Demo(
            is_played, demo_examples.show_support, GENERIC, actions=ACTIONS, reader=read_claims, play_past=play
        )
    from otel_novaberg.demo import history, trials

    if example is Example.TRIALS:
        return _Demo(trials.is_played, demo_examples.show_trials, trials.PROFILE, trials.REFLECTION)
    return _Demo(history.is_played, demo_examples.show_novaberg, profile)
