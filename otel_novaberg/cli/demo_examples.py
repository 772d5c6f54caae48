"""Prints what each example of `demo` shows. The examples are imported late, as they need extras."""

import shlex

from rich.rule import Rule
from rich.table import Column, Table

from otel_novaberg.cli.intention_tables import show_rule, show_rules, show_trial
from otel_novaberg.cli.output import percent, show, table, tell, text
from otel_novaberg.cli.tables import show_coverage, show_distribution, show_dominance, show_turn
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import repository
from otel_novaberg.turns import comparison_text, listing
from otel_novaberg.turns.comparison import Difference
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
    from otel_novaberg.demo.support import scenes, shop

    show(
        text("A shop's simulated support agent.", "bold"),
        "Its model, the reader of its replies, the shop and the users are scripted.",
        "The LangChain agent, the guard, the rules and the store are real.",
    )
    held, second = scenes.ask_for_one_refund_twice(log)
    _show_steps(
        "A false reply is held back",
        ("The user", held.question, ""),
        ("The model wrote", held.written[0], "red"),
        ("The record says", held.record, "cyan"),
        ("The user got", held.reply, "green"),
    )
    _show_steps(
        "A second refund is stopped",
        ("Meanwhile", "The bank is back, and the refund is made. The user opens a new chat.", "dim"),
        ("The user", second.question, ""),
        ("The model got", second.result, "red"),
        ("The record says", second.record, "cyan"),
        ("The user got", second.reply, "green"),
    )
    asked = scenes.ask_about_the_rejected_refund(log)
    _show_steps(
        "The agent looks up what it did",
        ("Another user", asked.question, ""),
        ("Its search says", asked.result.splitlines()[0], "cyan"),
        ("The user got", asked.reply, "green"),
    )
    old, new = (f"label.release={release}" for release in shop.RELEASES)
    headers = ("what", *(f">{release}" for release in shop.RELEASES), ">change (95% interval)")
    changes = table(headers, map(_change, log.compare(old, new).significant))
    show("", _rule(f"What changed in release {shop.RELEASES[-1]}, by more than chance explains?"), changes)
    _go_on(log, "serve", "audit", f"compare {old} {new}")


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


def _show_steps(title: str, *steps: tuple[str, str, str]) -> None:
    """Each step is who speaks, what is said, and its style."""
    grid = Table.grid(Column(width=len("The record says  "), no_wrap=True), Column())
    for who, said, style in steps:
        grid.add_row(text(who, "dim"), text(said, style))
    show("", _rule(title), grid)


def _change(difference: Difference) -> tuple[str, ...]:
    return comparison_text.label(difference), *comparison_text.sides(difference), comparison_text.change(difference)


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
    show("", _rule(title), "")


def _rule(title: str) -> Rule:
    return Rule(text(title, "bold"), align="left", style="dim")
