"""Prints what each example of `demo` shows. The examples are imported late, as they need the `langgraph` extra."""

import json
import shlex

from rich.padding import Padding
from rich.rule import Rule
from rich.text import Text

from otel_novaberg.cli.intention_tables import show_rule, show_rules, show_trial
from otel_novaberg.cli.output import percent, show, tell, text
from otel_novaberg.cli.tables import show_comparison, show_coverage, show_distribution, show_dominance, show_turn
from otel_novaberg.guard.backing import Backing
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import repository
from otel_novaberg.turns import listing
from otel_novaberg.turns.coverage import coverage_of
from otel_novaberg.turns.dominance import dominance
from otel_novaberg.turns.whole_turn import whole_turn

_QUESTIONS = ("Hat das Tribunal etwas beanstandet?", "Hat das Tribunal am 1.1.2020 etwas beanstandet?")


def show_novaberg(log: PipelineLog, played_before: bool) -> None:
    from otel_novaberg.demo import LABELS, PAIR, Companion, history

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
    _go_on(log, "search 'Welche Strategie nutzt du am häufigsten?'", "serve")


def show_support(log: PipelineLog, played_before: bool) -> None:
    from otel_novaberg.demo.support import history, question, shop

    show(
        text("A shop's support agent: two weeks, two releases.", "bold"),
        "All of it is simulated: the model, the shop and the users are scripted.",
        "The LangGraph graph, the tool calls and the store are real.",
    )
    if not played_before:
        history.play(log, tell)
    old, new = (f"label.release={release}" for release in shop.RELEASES)
    _heading(f"What changed in release {shop.RELEASES[-1]}?")
    show_comparison(log.compare(old, new), old, new, others=0)

    _heading("Does the agent know what it did?")
    exchange = question.ask_about_the_refund(log)
    show(f"A person has rejected a refund for {history.REJECTED.user_id}, who asks in a new chat:", "")
    show(text(f"> {exchange.question}", "bold"), "")
    call = f"{exchange.tool}({json.dumps(exchange.query)})"
    show(
        Padding.indent(text(call, "cyan"), 2), *(Padding.indent(text(line), 2) for line in exchange.found.splitlines())
    )
    show(
        "",
        text(f"< {exchange.reply}", "bold"),
        "",
        "A scripted reader lists the claims of this reply and of a false one:",
    )
    show(*(_checked(reply, backing) for reply, backing in exchange.checks.items()))
    _go_on(log, "serve", f"compare {old} {new}", "search --all-users 'Which tool failed most often?'")


def show_trials(log: PipelineLog, played_before: bool) -> None:
    from otel_novaberg.demo import trials

    holdout = percent(log.runtime.profile.reflection.holdout)
    show(
        text("An agent notices two habits of its own, and forms an intention against each.", "bold"),
        "All of it is simulated: the agent is scripted to follow the intention on its",
        f"{trials.FOLLOWED} and to ignore the one on its {trials.IGNORED}. The trials are not told which is which.",
        f"Chance withholds each intention in {holdout} of the turns, until it is confirmed.",
    )
    if not played_before:
        trials.play(log, tell)
    for rule in log.intentions(trials.PAIR, inactive=True):
        _heading(f"The intention on its {rule.dimension}: {rule.verdict}")
        show_trial(repository.history(log.runtime.store, rule)[0], rule)
    _go_on(log, "serve", "intentions --all")


def _checked(reply: str, backing: Backing) -> Text:
    verdict = (
        text("not backed", "bold red")
        if backing.unbacked
        else text("backed", "bold green")
        if backing.statements
        else text("unchecked", "dim")
    )
    verdict.align("left", len("not backed"))
    return Text.assemble("  ", verdict, "  ", text(reply))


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


def _go_on(log: PipelineLog, *commands: str) -> None:
    _heading("Go on")
    show(*(f"otel-novaberg {command} --store {shlex.quote(str(log.runtime.location))}" for command in commands))


def _heading(title: str) -> None:
    show("", Rule(text(title, "bold"), align="left", style="dim"), "")
