import shutil
from typing import Annotated

import typer
from rich.rule import Rule

from otel_novaberg.cli.commands.serve import OTLP_HTTP_PORT
from otel_novaberg.cli.intention_tables import show_rule, show_rules
from otel_novaberg.cli.options import StoreOptions
from otel_novaberg.cli.output import show, tell, text
from otel_novaberg.cli.tables import show_coverage, show_distribution, show_dominance, show_turn
from otel_novaberg.log import PipelineLog, connect
from otel_novaberg.model.errors import needs_extra
from otel_novaberg.model.record import Pair
from otel_novaberg.model.settings import data_folder
from otel_novaberg.turns import listing
from otel_novaberg.turns.coverage import coverage_of
from otel_novaberg.turns.dominance import dominance
from otel_novaberg.turns.whole_turn import whole_turn

_QUESTIONS = ("Hat das Tribunal etwas beanstandet?", "Hat dein Anwalt etwas beanstandet?")


def command(
    serve: Annotated[bool, typer.Option("--serve", help="Then show the page on the demo's data.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For --serve. 0 takes a free one.")] = OTLP_HTTP_PORT,
    store: Annotated[
        str | None, typer.Option("--store", help="An empty store. Default: a folder of the demo's own, made anew.")
    ] = None,
    profile: Annotated[str, typer.Option("--profile", help="A name or a TOML path.")] = "novaberg",
) -> None:
    """Play 200 simulated turns on a real LangGraph graph, and show what the agent then knows about itself."""
    # Here, as the help imports this module and must work without the extras.
    from otel_novaberg.demo import LABELS, PAIR, Companion, history

    if serve:
        with needs_extra("serve"):
            from otel_novaberg.web import server
    if store is None:
        store = str(data_folder() / "demo")
        shutil.rmtree(store, ignore_errors=True)
    with StoreOptions(store, "novaberg").opened(create=True) as runtime:
        played_before = history.is_played(runtime.store)
    with connect(store, profile) as log:
        show("All data here is simulated: the graphs and the store are real, the model and the user are scripted.")
        companion = Companion(log)
        if not played_before:
            history.play_and_reflect(companion, tell)
        _show_records(log, PAIR, history.TURNS)
        _heading("Asked about itself")
        for question in _QUESTIONS:
            with log.turn(pair=PAIR, labels=LABELS):
                state = companion.run_turn(PAIR, question)
            show(text(f"> {question}", "bold"), state["response"], "")
        if rules := log.intentions(PAIR):
            _heading("Intentions")
            show_rules(rules, log.runtime.profile.reflection.levers)
            show("")
            show_rule(rules[0], [], log.runtime.settings.zone, evidence_shown=3)
        _heading("Go on")
        where = log.runtime.location
        show(f"otel-novaberg search 'Welche Strategie nutzt du am häufigsten?' --store {where}")
        show(f"otel-novaberg serve --store {where}")
        if serve:
            server.serve(log.runtime, "127.0.0.1", port, on_listening=lambda url: tell(f"\nPage: {url}/"))


def _show_records(log: PipelineLog, pair: Pair, turns: int) -> None:
    store = log.runtime.store
    corrected = max(listing.latest_turns(store, pair, turns), key=lambda turn: turn["path"] == "correction")
    _heading("One turn")
    show_turn(whole_turn(store, corrected["turn_id"], pair).report(), log.runtime.settings.zone)
    _heading("Coverage")
    show_coverage(coverage_of(store, pair))
    if dimensions := dominance(store, pair):
        _heading("One-sidedness")
        show_dominance(dimensions)
        show("")
        show_distribution(dimensions[0])


def _heading(title: str) -> None:
    show("", Rule(text(title, "bold"), align="left", style="dim"), "")
