"""Simulates the loop of steering, recording and reflecting, and counts what the trials conclude.

Turns are plain values, and each cycle is the real one. The tests run a few of these runs.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from benchmarks.figures import print_table
from otel_novaberg import Intention, Pair, Profile, TurnFacts
from otel_novaberg.reflection.cycle import Cycle
from otel_novaberg.reflection.detectors import variety
from otel_novaberg.reflection.rules.intention import Owner
from otel_novaberg.reflection.trials import DRAW, HOLDOUT_ONCE_CONFIRMED, Draw

OTHERS = ("a", "b", "c")
VALUES = ("wanted", *OTHERS)
PROFILE = Profile(
    name="simulated",
    dimensions={name: {"values": VALUES, "variety": False} for name in ("tone", "style")},
    reflection={"holdout": 0.5},
)
BASE_SHARE = 0.3
CYCLE_TURNS = 50

Habit = Callable[[random.Random], Iterator[float]]  # the share of the wanted value in each turn, without any rule


def independent(dice: random.Random) -> Iterator[float]:
    while True:
        yield BASE_SHARE


def moods(dice: random.Random) -> Iterator[float]:
    while True:
        yield from [dice.choice((0.05, 0.05, 0.8))] * dice.randint(3, 30)


def trend(dice: random.Random) -> Iterator[float]:
    yield from (min(0.1 + turn / 1500, 0.8) for turn in range(10**6))


def jump(dice: random.Random) -> Iterator[float]:
    yield from [BASE_SHARE] * dice.randint(50, 400)
    while True:
        yield BASE_SHARE + 0.3


@dataclass(frozen=True)
class Run:
    """The rule on `tone` after each cycle."""

    revisions: list[Intention]

    def reached(self, verdict: str) -> bool:
        return any(rule.verdict == verdict for rule in self.revisions)

    def always_covered(self, effect: float) -> bool:
        return all(rule.trial.low <= effect <= rule.trial.high for rule in self.revisions if rule.trial)


def simulate(
    seed: int, habit: Habit, effect: float, turns: int, *, beside: float | None = None, hides: bool = False
) -> Run:
    """Play one pair whose rule adds *effect* to the wanted share. A second rule, *beside* it, adds to the same share.

    A rule that *hides* leaves the tone of half of the other turns unrecorded.
    """
    dice, owner, began = random.Random(seed), Owner(pair=Pair(f"user-{seed}", "bot")), datetime(2026, 1, 1, tzinfo=UTC)
    effects = {"tone": effect} | ({} if beside is None else {"style": beside})
    rules = {
        name: Intention(id=owner.key(name), text=name, pattern=name, dimension=name, promotes=("wanted",)).owned_by(
            owner
        )
        for name in effects
    }
    history, revisions = [], []
    for number, share in zip(range(turns), habit(dice), strict=False):
        draws = {
            name: Draw.of(rule.id, f"t-{number}", HOLDOUT_ONCE_CONFIRMED if rule.is_confirmed else 0.5)
            for name, rule in rules.items()
            if rule.active
        }
        applied = [name for name, draw in draws.items() if draw.applied]
        value = "wanted" if dice.random() < share + sum(effects[name] for name in applied) else dice.choice(OTHERS)
        is_hidden = hides and "tone" in applied and value != "wanted" and dice.random() < 0.5
        choices = {DRAW: list(map(str, draws.values())), "intention": [rules[name].id for name in applied]}
        agent = {} if is_hidden else dict.fromkeys(effects, (value,))
        history.append(
            TurnFacts(turn_id=f"t-{number}", time=began + timedelta(minutes=number), agent=agent, choices=choices)
        )
        if (number + 1) % CYCLE_TURNS == 0:
            _, revised = Cycle(
                owner=owner, turns=history[-200:], rules=rules, profile=PROFILE, core={}, now=history[-1].time
            ).run()
            rules |= {rule.pattern: rule for rule in revised}
            revisions.append(rules["tone"])
    return Run(revisions)


def never_used_by_chance(seed: int, staying: float) -> bool:
    """Whether two sides with the same habits get a finding of a never-used or rare value.

    A mood stays with this chance.
    """
    dice, shares = random.Random(seed), (0.4, 0.3, 0.15, 0.1, 0.05)
    values = [f"v{number}" for number in range(len(shares))]
    profile = Profile(name="simulated", dimensions={"tone": {"values": values}}, reflection={"dominance_share": 1})

    def side() -> list[str]:
        shown = dice.choices(values, shares, k=1)
        for _ in range(199):
            shown += shown[-1:] if dice.random() < staying else dice.choices(values, shares)
        return shown

    blank = TurnFacts(turn_id="t", time=datetime.now(UTC))
    turns = [
        replace(blank, agent={"tone": [own]}, user={"tone": [heard]}) for own, heard in zip(side(), side(), strict=True)
    ]
    return any(hasattr(found, "promotes") for found in variety.detect(turns, profile, {}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    seeds, table = range(parser.parse_args().runs), []

    def share(happened: Iterator[bool]) -> str:
        return f"{sum(happened) / len(seeds):.1%}"

    for habit, options in (
        *((habit, {}) for habit in (independent, moods, trend, jump)),
        (independent, {"beside": 0.25}),
        (independent, {"hides": True}),
    ):
        name = " ".join([habit.__name__, *options])
        table.append(
            (
                f"ignored rule, {name}: `works` in 2,000 turns",
                share(simulate(seed, habit, 0, 2000, **options).reached("works") for seed in seeds),
                "5% or less",
            )
        )
    for effect, verdict in ((0.14, "works"), (-0.14, "backfires"), (0, "")):
        runs = [simulate(seed, independent, effect, 600) for seed in seeds]
        table += (
            [(f"{effect:+.0%}: `{verdict}` in 600 turns", share(run.reached(verdict) for run in runs), "about 80%")]
            if effect
            else []
        )
        table.append(
            (
                f"{effect:+.0%}: covered by the interval at every look",
                share(run.always_covered(effect) for run in runs),
                "95%",
            )
        )
    for staying in (0, 0.5, 0.8, 0.9):
        table.append(
            (
                f"never used by chance, moods stay with {staying}",
                share(never_used_by_chance(seed, staying) for seed in seeds),
                "5% or less",
            )
        )
    print_table(("simulated", "share of runs", "target"), table)


if __name__ == "__main__":
    main()
