"""What an experiment measures, and how it is read for an arm."""

import math
import numbers
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from otel_novaberg.model.errors import NovabergError, UsageError, suggestion
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import Pair
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store

Measure = Callable[[Any], float | None]

_FORMS = "DIMENSION=VALUE[,VALUE…] for a share of turns, or NODE.KEY for the mean of a recorded number"


class NothingRecorded(NovabergError):
    def __init__(self, pair: Pair, store: Store) -> None:
        super().__init__(
            f"No turn of the arm {pair.user_id} is in the store {store.location}. "
            "run_turn must record to this store, under the pair that it is given."
        )


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """The quantity in one arm of one persona: its mean over the *turns* that had a value."""

    value: float | None
    turns: int
    steered_turns: int = 0


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """A share of turns with one of *values*, the mean of a node's number, or of a function of `run_turn`'s result."""

    name: str
    key: str = ""
    values: tuple[str, ...] = ()
    node: str = ""
    measure: Measure | None = None

    @property
    def identity(self) -> str:
        """Tells two quantities apart, also two functions of one name, as all lambdas are."""
        if (code := getattr(self.measure, "__code__", None)) is None:
            return self.name
        constants = [value for value in code.co_consts if not isinstance(value, type(code))]
        return repr((self.name, code.co_code, code.co_names, constants))

    @property
    def is_share(self) -> bool:
        return bool(self.values)

    def of_result(self, result: object) -> float | None:
        value = self.measure(result) if self.measure else None
        if value is not None and not (isinstance(value, numbers.Real) and math.isfinite(value)):
            raise UsageError(f"The quantity {self.name} must give a finite number or None, not {value!r:.40}.")
        return None if value is None else float(value)

    def read(self, store: Store, measured: Mapping[Pair, Sequence[float]]) -> Iterator[Measurement]:
        """Yield the quantity in each arm of a persona. *measured* has what `of_result` gave for each arm's turns."""
        user_ids, (character_id,) = [pair.user_id for pair in measured], {pair.character_id for pair in measured}

        def by_arm(statement: str, **parameters: Any) -> dict[str, Row]:
            rows = store.query(statement, user_ids=user_ids, character_id=character_id, **parameters)
            return {row.pop("user_id"): row for row in rows}

        records = by_arm("experiments/records", node=self.node, key=self.key)
        shares = by_arm("experiments/share", dimension=self.key, values=list(self.values)) if self.is_share else {}
        for pair, values in measured.items():
            found = records.get(pair.user_id, {})
            if self.measure:
                found |= {"value": fmean(values) if values else None, "turns": len(values)}
            elif not found:
                raise NothingRecorded(pair, store)
            elif self.is_share:
                found |= shares.get(pair.user_id, {"value": None, "turns": 0})
            yield Measurement(**found)


def quantity_from(given: str | Measure, profile: Profile) -> Quantity:
    if callable(given):
        return Quantity(name=getattr(given, "__name__", type(given).__name__), measure=given)
    if isinstance(given, str) and "=" in given:
        dimension, values = values_named(given, profile)
        return Quantity(name=f"{dimension}={','.join(values)}", key=dimension, values=values)
    node, _, key = str(given).partition(".")
    if not (isinstance(given, str) and node and key):
        raise UsageError(f"A quantity is {_FORMS}; not {given!r:.60}.")
    node = profile.canonical_node(node)
    return Quantity(name=f"{node}.{key}", node=node, key=key)


def values_named(text: str, profile: Profile) -> tuple[str, tuple[str, ...]]:
    """Read `strategy=Im,praesenz` as a dimension and its values, spelled as they are stored."""
    name, _, listed = (part.strip() for part in text.partition("="))
    if not profile.dimensions:
        raise UsageError(f"The profile {profile.name!r} lists no dimensions. Name the profile of your pipeline.")
    if not (dimension := profile.dimensions.get(name)):
        raise UsageError(f"There is no dimension {name!r}. {suggestion(name, profile.dimensions)}")
    values = tuple(dict.fromkeys(str(profile.canonical_value(name, value.strip())) for value in listed.split(",")))
    for value in values:
        if value not in dimension.values:
            raise UsageError(f"The dimension {name} has no value {value!r}. {suggestion(value, dimension.values)}")
    return name, values
