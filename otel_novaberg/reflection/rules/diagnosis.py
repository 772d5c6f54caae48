"""Finds why a rule may not be followed: it is missing, doubled, contradicted, too long, out of scope or stale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import combinations

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.reflection.rules import habits, repository, triggers
from otel_novaberg.reflection.rules.intention import HABIT, Intention
from otel_novaberg.reflection.wording import prompt_block_of
from otel_novaberg.reflection.words import NEGATION, folded, normalized, stems
from otel_novaberg.runtime import Runtime

_LONG_RULE_CHARS = 300

_ALIKE = 0.6  # of the words that two texts have between them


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
    in_scope, visible = repository.in_scope(store, pair, project), repository.visible(store, pair, project)
    active = [rule for rule in visible if rule.active]
    examined = active if about is None else _matching(in_scope, about)
    if about is not None and not examined:
        return Diagnosis(examined=[], symptoms=[_absent(_matching(repository.all_rules(store), about))])
    ids = {rule.id for rule in examined}
    ids |= {rule.id for rule in visible if any(rule.pattern == other.pattern for other in examined)}
    examined = [rule for rule in visible if rule.id in ids]
    overridden = [rule for rule in in_scope if rule.active and all(rule.id != other.id for other in visible)]
    acted = habits.last_acted(store, pair, examined, now)
    symptoms = [
        *(found for rule in examined for found in _own_symptoms(rule, pair, acted.get(rule.id), profile, now)),
        *_left_out(active, profile),
        *(found for one, other in combinations([*active, *overridden], 2) for found in _conflicts(one, other)),
    ]
    return Diagnosis(examined=examined, symptoms=[found for found in symptoms if ids.intersection(found.rules)])


def _matching(among: Sequence[Intention], about: str) -> list[Intention]:
    wanted = stems(about).keys()

    def fits(rule: Intention) -> bool:
        has_most_words = 2 * len(wanted & stems(rule.text).keys()) > len(wanted)
        return has_most_words or (bool(normalized(about)) and normalized(about) in normalized(rule.text))

    return [rule for rule in among if rule.id == about] or list(filter(fits, among))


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
    signs_of_use = (
        None if rule.progress.watched else acted,
        rule.progress.used,
        rule.created,
        None if rule.category == HABIT else rule.evaluated,
    )
    if (days := (now - max(filter(None, signs_of_use))).days) >= profile.reflection.disuse_days:
        yield Symptom("stale", ids, f"For {days} days it has not acted, and nothing has confirmed it.")
    try:
        repository.check_values(rule, profile)
    except UsageError as error:
        yield Symptom("stale", ids, f"The profile has changed since it was formed. {error}")


def _left_out(active: Sequence[Intention], profile: Profile) -> Iterator[Symptom]:
    budget = profile.reflection.prompt_chars
    _, shown = prompt_block_of(active, profile, budget)
    if left_out := tuple(rule.id for rule in active if rule not in shown):
        text = f"The prompt block has {budget:,} characters, and no room for this. Shorten or stop some rules."
        yield Symptom("wall_of_text", left_out, text)


def _conflicts(one: Intention, other: Intention) -> Iterator[Symptom]:
    ids = (one.id, other.id)
    if one.when and one.then and other.when and other.then:
        if one.pattern != other.pattern and not triggers.alike(one.when, other.when):
            return
        narrower = f" The {one.scope} rule prevails over the {other.scope} one." if one.pattern == other.pattern else ""
        if triggers.conflict(one.then, other.then) or (narrower and not _same(one.then, other.then)):
            yield Symptom("contradicted", ids, f"They ask for different things in the same situation.{narrower}")
        elif _same(one.then, other.then):
            yield Symptom("doubled", ids, f"They say the same.{narrower or ' Stop one of them.'}")
        elif not habits.same_situation(one, other):  # otherwise one was added to the other on purpose
            yield Symptom("alike", ids, "They are about a like situation. Check that both can hold.")
    elif one.dimension and one.dimension == other.dimension:
        if one.dominant in other.promotes or other.dominant in one.promotes:
            yield Symptom("contradicted", ids, f"One promotes the {one.dimension} of which the other saw too much.")
        elif set(one.promotes) & set(other.promotes):
            yield Symptom("doubled", ids, f"They promote the same {one.dimension}. Stop one of them.")


def _same(one: str, other: str) -> bool:
    if bool(NEGATION.search(folded(one))) != bool(NEGATION.search(folded(other))):
        return False
    first, second = stems(one).keys(), stems(other).keys()
    return normalized(one) == normalized(other) or len(first & second) > _ALIKE * len(first | second)
