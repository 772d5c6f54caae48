"""What there is to ask about: a profile's nodes, keys and values, and those of one pair's own rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import USER_KEY_PREFIX
from otel_novaberg.search.query import Pick
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import stored_values
from otel_novaberg.turns.judge import StoredProfile

_MAX_NAMES = 2000
_MAX_VALUES = 200  # of a key
_MAX_VALUE_BYTES = 64
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")


class Names(NamedTuple):
    """A node, or a key with its values."""

    node: str = ""
    key: str = ""
    chosen: Sequence[str] = ()
    on_offer: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Catalog:
    nodes: tuple[str, ...]
    keys: tuple[str, ...]
    picks: tuple[Pick, ...]
    on_offer: tuple[Pick, ...]

    @classmethod
    def of(cls, profile: Profile) -> Self:
        terms = profile.vocabulary.terms
        offer = tuple((key, value) for key, dimension in profile.dimensions.items() for value in dimension.values)
        objections = [(key, value) for key, values in profile.reflection.objections.items() for value in values]
        picks = (*offer, *objections, *((term.key, value) for term in terms if term.key for value in term.values))
        declared = [key for node in profile.nodes.values() for key in node.choice]
        return cls(
            nodes=tuple(profile.nodes),
            keys=_joined([key for key, _ in picks], declared, [term.key for term in terms if term.key]),
            picks=tuple(dict.fromkeys(picks)),
            on_offer=offer,
        )

    def with_names(self, names: Iterable[Names]) -> Self:
        """Return the catalog with *names* added. What the profile offers for a key stays as it is."""
        nodes, keys, picks, offer = [], [], [], []
        declared = {key for key, _ in self.on_offer}
        for found in names:
            key = found.key.removeprefix(USER_KEY_PREFIX)
            nodes.append(found.node)
            keys.append(key)
            picks += [(key, value) for value in (*found.on_offer, *found.chosen)]
            offer += [(key, value) for value in found.on_offer if key not in declared]
        return replace(
            self,
            nodes=_joined(self.nodes, nodes),
            keys=_joined(self.keys, keys),
            picks=tuple(dict.fromkeys((*self.picks, *picks))),
            on_offer=tuple(dict.fromkeys((*self.on_offer, *offer))),
        )

    def values_of(self, key: str) -> set[str]:
        return {value for its_key, value in self.picks if its_key == key}


def recorded_names(row: Row, profiles: Mapping[str, StoredProfile]) -> list[Names]:
    """Return the names in the row of `search/catalog.sql`, and in those of *profiles* that it mentions."""
    names = [Names(node=node) for node in row["nodes"]]
    for key in {*row["chosen"], *row["left_unchosen"]}:
        texts, is_json = row["chosen"].get(key, ()), key in row["not_text"]
        values = {value for text in texts for value in (_named_in(text) if is_json else [text])}
        short = sorted(value for value in values if len(value.encode()) <= _MAX_VALUE_BYTES)
        names.append(Names(key=key, chosen=short[:_MAX_VALUES], on_offer=row["on_offer"].get(key, ())))
    for fingerprint in sorted(profiles.keys() & row["profiles"]):
        profile = profiles[fingerprint]
        names += [Names(node=name) for name, node in profile.nodes.items() if node.coverage]
        names += [Names(key=key, on_offer=dimension.values) for key, dimension in profile.dimensions.items()]
    return sorted(names, key=lambda found: (found.node, found.key))[:_MAX_NAMES]


def _named_in(text: str) -> list[str]:
    """Return the names in a value of a key that is not always text. A number names nothing."""
    try:
        return [] if _NUMBER.fullmatch(text) else stored_values(text, is_json=True)
    except ValueError:  # text that only looks like a list
        return [text]


def _joined(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group if name))
