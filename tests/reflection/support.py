"""Simulated turns: recorded by hand into a store, or as plain values for a cycle that needs none."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import count, cycle, islice
from pathlib import Path

from otel_novaberg import Pair, Profile, TurnFacts
from otel_novaberg.profiles.loading import load_profile, with_reflection_settings
from otel_novaberg.reflection.cycle import Cycle
from otel_novaberg.reflection.rules import habits
from otel_novaberg.reflection.rules.intention import Owner
from otel_novaberg.reflection.steering.cache import refresh_caches

TOML = Path(__file__).with_name("support.toml")
SUPPORT = load_profile(TOML)
ADA, BOB = Pair("ada", "bot"), Pair("bob", "bot")
START = datetime.now(UTC) - timedelta(days=2)

EVEN = ("warm", "plain", "direct", "playful", "formal")
MOSTLY_WARM = ("warm", "warm", "warm", "warm", "plain")

_numbers, _recorded = count(1), count(1)


def repeated(values, turns=50):
    return list(islice(cycle(values), turns))


def record(log, tones, *, user=("warm",), pair=ADA, objection=None):
    """Record a turn for each of *tones*, a second apart and after all earlier ones. Return their ids."""
    ids = []
    for tone, heard in zip(tones, cycle(user)):
        number = next(_recorded)
        with log.turn(f"t-{number}", pair, at=START + timedelta(seconds=number)) as turn_id:
            log.decision("listen", {"tone": heard})
            log.decision("reply", {"tone": tone})
            log.decision("review", {"verdict": "warn" if objection else "ok"}, reason=objection)
        ids.append(turn_id)
    return ids


def stated(log, when, then, pair=None, now=None):
    """Store a habit for a pair or for everyone. This costs half as much as `remember`, as it starts no steering."""
    habit = habits.remember(log.runtime, when, then, Owner(pair=pair), now or datetime.now(UTC), add=True)
    refresh_caches(log.runtime, pair)
    return habit


def steered_turn(log, pair=ADA, **choice):
    """Record a turn, now, in which the pair's rules act."""
    with log.turn(pair=pair):
        log.decision("reply", {"tone": "warm", **choice})
        return log.steering().prompt_block()


def facts(agent, user=(), dimension="tone", **fields):
    """Return a turn for each of the agent's values. None is a value that was not recorded."""
    return [
        TurnFacts(
            turn_id=f"t-{(number := next(_numbers))}",
            time=START + timedelta(seconds=number),
            agent={dimension: [own]} if own else {},
            user={dimension: [heard]} if heard else {},
            **fields,
        )
        for own, heard in zip(agent, cycle(user or [None]))
    ]


def acted_in(turns, rule):
    return [replace(turn, choices={"intention": [rule.id]}) for turn in turns]


def shown(prompt, name):
    """Return the data that a prompt of ours gives under *name*, or None."""
    lines = (line.removeprefix(f"{name}: ") for line in prompt.splitlines() if line.startswith(f"{name}: "))
    return json.loads(next(lines, "null"))


class ScriptedReader:
    """A scripted model for `learn` and `feedback`. It proposes *changes*, by message, and nothing for any other.

    A script names a rule by some of its words, in `rule` and `relevant`. It finds no habit of a memory tool forbidden.
    """

    def __init__(self, changes=None):
        self.changes, self.prompts = dict(changes or {}), []

    def __call__(self, prompt, schema):
        self.prompts.append(prompt)
        if schema["title"] == "habit_check":
            return {"forbidden": False}
        message, rules = shown(prompt, "Message"), shown(prompt, "Rules")
        change = {"kind": "none", "quote": message} | self.changes.get(message, {})

        def id_of(words):
            return next((rule["id"] for rule in rules if words and words in rule["text"]), words)

        named = [named] if isinstance(named := change.pop("rule", []), str) else named
        ids = {"rules": filter(None, named), "relevant": change.get("relevant", ())}
        return change | {field: [*map(id_of, words)] for field, words in ids.items()}


def scripted_grouping(*subjects):
    """Return a scripted model that groups the objections by which of *subjects* they contain."""

    def model(prompt, schema):
        reasons, rules = shown(prompt, "Objections"), shown(prompt, "Rules")
        groups = [
            {
                "subject": subject,
                "rule": next((rule["id"] for rule in rules if subject in rule["subject"]), ""),
                "objections": [int(number) for number, reason in reasons.items() if subject in reason],
            }
            for subject in subjects
        ]
        return {"groups": groups}

    return model


def support(**settings):
    return with_reflection_settings(SUPPORT, settings)


@dataclass
class Life:
    """One pair's turns and rules, from cycle to cycle."""

    profile: Profile = SUPPORT
    core: dict = field(default_factory=dict)
    detectors: tuple = ()
    turns: list = field(default_factory=list)
    rules: dict = field(default_factory=dict)

    def reflect(self, turns=()):
        """Add *turns*, and return the rules that the cycle formed or changed."""
        self.turns += turns
        self.seen, revised = Cycle(
            owner=Owner(pair=ADA),
            turns=self.turns[-200:],
            rules=self.rules,
            profile=self.profile,
            core=self.core,
            detectors=self.detectors,
            now=START,
        ).run()
        revised = [replace(rule, id=rule.key) for rule in revised]
        self.rules = self.rules | {rule.pattern: rule for rule in revised}
        return revised

    @property
    def rule(self):
        [only] = self.rules.values()
        return only

    @rule.setter
    def rule(self, rule):
        self.rules = {rule.pattern: rule}

    def notes(self, kind):
        return [note for note in self.seen.notes if note.kind == kind]
