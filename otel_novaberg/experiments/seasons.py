"""Plays the same personas over several episodes, reflecting after each, beside an arm whose rules never act."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from otel_novaberg.experiments.host import Fingerprint, Host, Reset, RunTurn, character_for
from otel_novaberg.experiments.plan import intention_from
from otel_novaberg.experiments.quantities import NothingRecorded
from otel_novaberg.experiments.report import NOT_FROZEN
from otel_novaberg.experiments.scripts import Scripts, ScriptSource, scripts_from
from otel_novaberg.log import PipelineLog
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.experiment_arms import Arm, DataSet, arm_pair
from otel_novaberg.model.record import Pair, member
from otel_novaberg.reflection.character import Character, Core
from otel_novaberg.reflection.rules import repository
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.steering.cache import refresh_caches

_ARMS = (Arm.SEASON, Arm.NULL)
_MAX_DAYS_BETWEEN = 365


@dataclass(frozen=True, kw_only=True)
class Course:
    """How the rules and the character of one persona developed in one arm."""

    persona: str
    arm: Arm
    pair: Pair
    intentions: tuple[Intention, ...]  # as they are at the end, whatever their status
    # By id: at the start and after each episode. None before it formed.
    strengths: Mapping[str, tuple[float | None, ...]]
    character: Character

    @property
    def shift(self) -> float:
        """How much of the core's target shares has moved."""
        return round(sum(step.size for step in self.character.steps if not step.undone), 6)


@dataclass(frozen=True, kw_only=True)
class Season:
    id: str
    data_set: DataSet
    frozen: bool
    courses: tuple[Course, ...]
    notes: tuple[str, ...]


def season(
    log: PipelineLog,
    run_turn: RunTurn,
    episodes: Sequence[ScriptSource],
    *,
    intentions: Iterable[Intention | str] = (),
    core: Core | None = None,
    days_between: float = 7,
    reset: Reset | None = None,
    fingerprint: Fingerprint | None = None,
    data_set: str = DataSet.CALIBRATION,
    character: str | None = None,
) -> Season:
    """Play *episodes*, each the written turns of some personas. Both arms start with *intentions* and *core*.

    The null arm reflects too, but its intentions never act. Reflection's clock moves *days_between* each episode.
    """
    runtime, chosen_set = log.runtime, member(DataSet, data_set)
    if not isinstance(episodes, list | tuple) or not episodes:
        raise UsageError("A season is a list of episodes, each the written turns of some personas.")
    if not 0 <= days_between <= _MAX_DAYS_BETWEEN:
        raise UsageError(f"Episodes lie 0 to {_MAX_DAYS_BETWEEN} days apart, not {days_between}.")
    scripts = [scripts_from(episode) for episode in episodes]
    given = [intentions] if isinstance(intentions, Intention | str) else intentions
    starting = [intention_from(intention, None, runtime) for intention in given]
    season_id, character_id = os.urandom(4).hex(), character_for(runtime, character)
    pairs = {
        (persona, arm): arm_pair(season_id, chosen_set, 1, arm, persona, character_id)
        for episode in scripts
        for persona in episode
        for arm in _ARMS
    }
    with closing(Host(run_turn, reset, fingerprint)) as host:
        for pair in pairs.values():
            if core:
                log.set_core(core, pair)
            for rule in starting:
                repository.put(runtime, pair, rule)
            refresh_caches(runtime, pair)
        states = _play(log, host, scripts, pairs, timedelta(days=days_between))
    courses = tuple(_course(log, persona, arm, pair, states[pair]) for (persona, arm), pair in pairs.items())
    notes = [] if host.frozen else [NOT_FROZEN]
    if not courses[0].character.core:
        notes.append("The character has no core, so its pull is off.")
    if not runtime.profile.reflection.character_shift:
        notes.append("The character cannot shift, as character_shift is off.")
    return Season(id=season_id, data_set=chosen_set, frozen=host.frozen, courses=courses, notes=tuple(notes))


def _play(
    log: PipelineLog, host: Host, episodes: Sequence[Scripts], pairs: Mapping[tuple[str, Arm], Pair], pause: timedelta
) -> dict[Pair, list[list[Intention]]]:
    """Return each pair's rules at the start and after each episode."""
    states = {pair: [log.intentions(pair, inactive=True)] for pair in pairs.values()}
    for number, episode in enumerate(episodes):
        played = [(persona, arm) for persona in episode for arm in _ARMS[:: -1 if number % 2 else 1]]
        for persona, arm in played:
            host.restore(pairs[persona, arm], f"before episode {number + 1} of {persona!r}")
            for text in episode[persona]:
                host.run_turn(pairs[persona, arm], text)
        host.restore(pairs[played[-1]], f"after episode {number + 1}")
        for key in played:
            if not log.reflect(pairs[key], now=datetime.now(UTC) + number * pause).turns:
                raise NothingRecorded(pairs[key], log.runtime.store)
        for pair, history in states.items():
            history.append(log.intentions(pair, inactive=True))
    return states


def _course(log: PipelineLog, persona: str, arm: Arm, pair: Pair, states: Sequence[Sequence[Intention]]) -> Course:
    own = tuple(rule for rule in states[-1] if rule.pair)
    by_id = [{rule.id: rule.strength for rule in state} for state in states]
    strengths = {rule.id: tuple(state.get(rule.id) for state in by_id) for rule in own}
    return Course(
        persona=persona, arm=arm, pair=pair, intentions=own, strengths=strengths, character=log.character(pair)
    )
