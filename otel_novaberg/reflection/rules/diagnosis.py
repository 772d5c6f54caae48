"""Finds why a rule may not be followed: it is missing, doubled, contradicted, too long, out of scope or stale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations
from typing import Literal

from pydantic import BaseModel, Field

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.model_calls import ask_model
from otel_novaberg.reflection.normalization import has_words_of
from otel_novaberg.reflection.rules import fading, habits, repository
from otel_novaberg.reflection.rules.intention import HABIT, Intention
from otel_novaberg.reflection.wording import left_out
from otel_novaberg.runtime import Runtime

_LONG_RULE_CHARS = 300
_RELATIONS = {
    "doubled": "They say the same. Stop one of them.",
    "contradicted": "They ask for different things in the same situation.",
    "alike": "They are about a like situation. Check that both can hold.",
}
_TASK = """\
An assistant keeps the habits below. List each two that apply in the same or a like situation. They are `doubled` if \
they ask for the same, `contradicted` if they cannot both hold, and `alike` if you cannot tell. Leave out two that \
plainly can both hold."""


class _Conflict(BaseModel):
    kind: Literal["doubled", "contradicted", "alike"]
    one: str = Field(description="An id.")
    other: str = Field(description="Another id.")


class _Conflicts(BaseModel, title="habit_conflicts"):
    """The habits that are in each other's way."""

    conflicts: list[_Conflict] = Field(description="One for each two such habits.")


@dataclass(frozen=True)
class Symptom:
    kind: str  # not_stored, inactive, doubled, contradicted, alike, wall_of_text, other_scope or stale
    rules: tuple[str, ...]  # their ids
    text: str


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    examined: Sequence[Intention]
    symptoms: Sequence[Symptom]


def diagnose(runtime: Runtime, pair: Pair | None, project: str, about: str | None, now: datetime) -> Diagnosis:
    """Examine the rules that *about* names, by id or by their words. Without it, all that act for *pair*."""
    store, profile = runtime.store, runtime.profile
    visible = repository.prevailing(in_scope := repository.in_scope(store, pair, project))
    active = [rule for rule in visible if rule.active]
    examined = active if about is None else _matching(in_scope, about)
    if about is not None and not examined:
        return Diagnosis(examined=[], symptoms=[_absent(_matching(repository.all_rules(store), about))])
    ids = {rule.id for rule in examined}
    ids |= {rule.id for rule in visible if any(rule.pattern == other.pattern for other in examined)}
    examined = [rule for rule in visible if rule.id in ids]
    overridden = [rule for rule in in_scope if rule.active and all(rule.id != other.id for other in visible)]
    acted = fading.last_acted(runtime, pair, examined, now)
    judged = _judged_by_model(runtime, [rule for rule in active if rule.when])
    symptoms = [
        *(found for rule in examined for found in _own_symptoms(rule, pair, acted.get(rule.id), profile, now)),
        *_left_out(active, profile),
        *(found for one, other in combinations([*active, *overridden], 2) for found in _conflicts(one, other, judged)),
    ]
    return Diagnosis(examined=examined, symptoms=[found for found in symptoms if ids.intersection(found.rules)])


def _matching(among: Sequence[Intention], about: str) -> list[Intention]:
    return [rule for rule in among if rule.id == about] or [rule for rule in among if has_words_of(rule.text, about)]


def _absent(elsewhere: Sequence[Intention]) -> Symptom:
    """Return the symptom of a rule that is not here, without revealing the text of another pair's rule."""
    if elsewhere:
        text = "Such a rule is stored, but for another pair or project, so it does not act here."
        return Symptom("other_scope", (), text)
    return Symptom("not_stored", (), "No such rule is stored. A habit is kept by `remember`, `learn` or a memory tool.")


def _own_symptoms(
    rule: Intention, pair: Pair | None, acted: datetime | None, profile: Profile, now: datetime
) -> Iterator[Symptom]:
    ids = (rule.id,)
    if not rule.active:
        text = f"It is {rule.status}. {rule.why} `intentions resume {rule.id}` brings it back."
        yield Symptom("inactive", ids, text)
        return
    if len(rule.text) > _LONG_RULE_CHARS:
        text = f"It has {len(rule.text):,} characters. Split it into rules of one sentence."
        yield Symptom("wall_of_text", ids, text)
    if pair and not rule.pair:
        yield Symptom("other_scope", ids, f"It comes from the {rule.scope} scope, not from this pair.")
    # A habit is evaluated only when it fades, so that time does not count as use.
    uses = (acted, rule.progress.used, rule.created, None if rule.category == HABIT else rule.evaluated)
    if (days := (now - max(filter(None, uses))).days) >= profile.reflection.disuse_days:
        yield Symptom("stale", ids, f"For {days} days it has not acted, and nothing has confirmed it.")
    try:
        repository.check_values(rule, profile)
    except UsageError as error:
        yield Symptom("stale", ids, f"The profile has changed since it was formed. {error}")


def _left_out(active: Sequence[Intention], profile: Profile) -> Iterator[Symptom]:
    budget = profile.reflection.prompt_chars
    if ids := tuple(sorted(left_out(active, profile))):
        text = f"The prompt block has {budget:,} characters, and no room for this. Shorten or stop some rules."
        yield Symptom("wall_of_text", ids, text)


def _judged_by_model(runtime: Runtime, active: Sequence[Intention]) -> dict[frozenset[str], str] | None:
    """Return the kind of each conflict that the model sees among *active* habits, by their two ids, if it answers."""
    texts = {habit.id: habit.text for habit in active}

    def validated(reply: _Conflicts) -> dict[frozenset[str], str]:
        found = {frozenset((each.one, each.other)): str(each.kind) for each in reply.conflicts}
        if not all(len(ids) == 2 and ids <= texts.keys() for ids in found):
            raise ValueError("`one` and `other` are the ids of two listed habits.")
        return found

    return ask_model(runtime, _TASK, {"Habits": texts}, _Conflicts, validated) if len(texts) > 1 else None


def _conflicts(one: Intention, other: Intention, judged: Mapping[frozenset[str], str] | None) -> Iterator[Symptom]:
    ids = (one.id, other.id)
    if one.when and other.when:
        is_same, in_one_situation = habits.same_action(one, other), habits.same_situation(one, other)
        if one.pattern == other.pattern:
            text = "They say the same." if is_same else _RELATIONS["contradicted"]
            text += f" The {one.scope} rule prevails over the {other.scope} one."
            yield Symptom("doubled" if is_same else "contradicted", ids, text)
        elif in_one_situation and (is_same or judged is None):
            kind = "doubled" if is_same else "alike"
            yield Symptom(kind, ids, _RELATIONS[kind])
        elif judged and (kind := judged.get(frozenset(ids), "")):
            yield Symptom(kind, ids, _RELATIONS[kind])
    elif one.dimension and one.dimension == other.dimension:
        if one.dominant in other.promotes or other.dominant in one.promotes:
            yield Symptom("contradicted", ids, f"One promotes the {one.dimension} of which the other saw too much.")
        elif set(one.promotes) & set(other.promotes):
            yield Symptom("doubled", ids, f"They promote the same {one.dimension}. Stop one of them.")
