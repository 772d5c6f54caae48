"""What there is to ask about: a profile's nodes, keys and values, and those of one pair's own rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import USER_KEY_PREFIX
from otel_novaberg.search.query import Pick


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


def _joined(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group if name))
