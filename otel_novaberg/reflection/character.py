"""The character: a core that the host supplies, and the small steps by which intentions have shifted it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import TypeAdapter

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair, id_source, may_read
from otel_novaberg.profiles.loading import with_reflection_settings
from otel_novaberg.reflection.rules.intention import Intention, Owner
from otel_novaberg.store import events
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store

ENTITY = "character"

Core = Mapping[str, Mapping[str, float] | Sequence[str]]
Shares = Mapping[str, Mapping[str, float]]

_TRAITS_SHARE = 0.8  # traits together get this share, which leaves room for the other values


@dataclass(frozen=True, kw_only=True)
class CharacterStep:
    """Moves *size* of a dimension's target shares to the values that an intention promotes."""

    time: datetime
    intention: str
    dimension: str
    values: tuple[str, ...]
    size: float
    undone: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Character:
    """A pair's target shares and their history. Without a core, the character has no effect on rules."""

    core: Shares  # target shares by dimension, as the host supplied them
    shares: Shares  # the same after the steps
    steps: tuple[CharacterStep, ...]

    def gains(self) -> Shares:
        """Return what each value has gained over the core, for the dimensions that have moved."""
        gained = {
            name: {value: share - core[value] for value, share in self.shares[name].items() if share > core[value]}
            for name, core in self.core.items()
        }
        return {name: values for name, values in gained.items() if values}


@dataclass(frozen=True, kw_only=True)
class StoredCharacter:
    """What the store holds of a pair's character."""

    own_core: dict[str, dict[str, float]] | None = None
    steps: tuple[CharacterStep, ...] = ()
    revision: int = -1
    id_source: str = ""
    others: tuple["StoredCharacter", ...] = ()  # of the same two ids, with another `id_source`

    def of(self, pair: Pair) -> "StoredCharacter":
        """Return the character of *pair*, which is a user's or a thread's. One without a source is where both start."""
        every = [replace(self, others=()), *self.others]
        readable = (one for one in every if may_read(pair, one.id_source))
        own = max(readable, key=lambda one: one.id_source, default=StoredCharacter())
        source = id_source(pair) or own.id_source
        others = tuple(one for one in every if one.id_source != source)
        return replace(own, revision=self.revision, id_source=source, others=others)

    def resolved(self, profile: Profile) -> Character:
        core = target_shares(profile.reflection.core, profile) if self.own_core is None else self.own_core
        shares = dict(core)
        for step in self.steps:
            if not step.undone and step.dimension in shares:
                shares[step.dimension] = _moved(shares[step.dimension], step)
        return Character(core=core, shares=shares, steps=self.steps)


_ADAPTER = TypeAdapter(StoredCharacter)


def load(store: Store, pair: Pair) -> StoredCharacter:
    event = events.latest(store, ENTITY, Owner(pair=pair).key())
    return (event.as_value(_ADAPTER) if event else StoredCharacter()).of(pair)


def from_row(row: Row) -> StoredCharacter:
    return events.from_row(row).as_value(_ADAPTER)


def save(store: Store, pair: Pair, stored: StoredCharacter, now: datetime) -> None:
    """Write the next revision. The caller must have held the lock on the pair's rules since `load`."""
    payload = _ADAPTER.dump_python(stored, mode="json", exclude={"revision"})
    events.append(store, events.Event(ENTITY, Owner(pair=pair).key(), stored.revision + 1, now, payload, pair))


def target_shares(core: Core, profile: Profile) -> dict[str, dict[str, float]]:
    """Return a share for each value. What the host left over is spread evenly over the values that it did not name."""
    result = {}
    for name, given in with_reflection_settings(profile, {"core": core}).reflection.core.items() if core else ():
        if name not in profile.dimensions:
            raise UsageError(f"The core names no dimension: {name!r}. {suggestion(name, profile.dimensions)}")
        values = profile.dimensions[name].values
        named = given if isinstance(given, Mapping) else {trait: _TRAITS_SHARE / len(given) for trait in given}
        named = {str(profile.canonical_value(name, value)): share for value, share in named.items()}
        for value in named.keys() - set(values):
            raise UsageError(f"The core names no value of {name}: {value!r}. {suggestion(value, values)}")
        rest = max(round(1 - sum(named.values()), 6), 0) / max(len(values) - len(named), 1)
        shares = {value: named.get(value, rest) for value in values}
        if not (total := sum(shares.values())):
            raise UsageError(f"The core gives every value of {name} a share of 0.")
        result[name] = {value: round(share / total, 6) for value, share in shares.items()}
    return result


def shifted(stored: StoredCharacter, rule: Intention, profile: Profile, now: datetime) -> StoredCharacter | None:
    """Return the character one step further, if *rule* is confirmed and was renewed for long enough, within the cap."""
    settings, progress = profile.reflection, rule.progress
    if not (settings.character_shift and rule.active and rule.is_confirmed and progress.renewed_since):
        return None
    days = (now - progress.renewed_since).total_seconds() / 86_400
    if progress.renewals < settings.character_after_renewals or days < settings.character_after_days:
        return None
    if rule.dimension is None or rule.dimension not in stored.resolved(profile).core:
        return None
    taken = sum(step.size for step in stored.steps if step.dimension == rule.dimension and not step.undone)
    if (size := round(min(settings.character_step, settings.character_cap - taken), 6)) <= 0:
        return None
    step = CharacterStep(time=now, intention=rule.id, dimension=rule.dimension, values=rule.promotes, size=size)
    return replace(stored, steps=(*stored.steps, step))


def without_last_step(stored: StoredCharacter, now: datetime) -> StoredCharacter:
    if not (standing := [step for step in stored.steps if not step.undone]):
        raise UsageError("The character has no step to take back.")
    return replace(
        stored, steps=tuple(replace(step, undone=now) if step is standing[-1] else step for step in stored.steps)
    )


def _moved(shares: Mapping[str, float], step: CharacterStep) -> dict[str, float]:
    # A value that the core rules out stays ruled out.
    gaining = [value for value in step.values if shares.get(value)]
    others = sum(share for value, share in shares.items() if value not in gaining)
    if not gaining or not others:
        return dict(shares)
    size = min(step.size, others)
    return {
        value: round(share + size / len(gaining) if value in gaining else share * (1 - size / others), 6)
        for value, share in shares.items()
    }
