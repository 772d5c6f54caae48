"""What there is to ask about: the names in a profile, and those in one pair's own rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, Kind, Side
from otel_novaberg.search.bounds import TOOL_NAME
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
    picks: tuple[Pick, ...]  # the tools are the values of the key `tool`
    on_offer: tuple[Pick, ...]
    models: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    user_keys: tuple[str, ...] = ()  # those for which the user has values too
    open_keys: tuple[str, ...] = ()  # those with values that are not listed, such as numbers
    # The log tells which tools were asked for, and not which ran.
    lacks_calls: bool = True
    has_conversations: bool = False
    lacks_rows: bool = False  # the pair has none, which may be why a name is unknown
    is_of_a_pair: bool = False  # it has the names in one pair's rows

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
            user_keys=_joined(key for node in profile.nodes.values() if node.side is Side.USER for key in node.choice),
        )

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(value for key, value in self.picks if key == TOOL)

    def values_of(self, key: str) -> set[str]:
        return {value for its_key, value in self.picks if its_key == key}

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

    def with_profiles(self, profiles: Iterable[Profile | StoredProfile]) -> Self:
        names = []
        for profile in profiles:
            names += [Names(node=name) for name, node in profile.nodes.items() if node.coverage]
            names += [Names(key=key, on_offer=dimension.values) for key, dimension in profile.dimensions.items()]
        return self.with_names(names)

    def with_recorded(self, row: Row, profiles: Mapping[str, StoredProfile]) -> Self:
        """Add the names in the row of `search/catalog.sql`, and in those of *profiles* that it mentions."""
        names, open_keys = [Names(node=node) for node in row["nodes"]], []
        for key in {*row["chosen"], *row["left_unchosen"], *row["on_offer"]}:
            texts, is_json = row["chosen"].get(key, ()), key in row["not_text"]
            values = {value for text in texts for value in (_values_in(text) if is_json else [text])}
            named = sorted(
                value
                for value in values
                if len(value.encode()) <= _MAX_VALUE_BYTES and not (is_json and _NUMBER.fullmatch(value))
            )[:_MAX_VALUES]
            names.append(Names(key=key, chosen=named, on_offer=row["on_offer"].get(key, ())))
            open_keys += [key.removeprefix(USER_KEY_PREFIX)] * (len(named) < len(values))
        tools, models = (sorted(name for kind, name in row["called"] if kind == its) for its in (Kind.TOOL, Kind.MODEL))
        names += [Names(key=TOOL, chosen=tools)] if tools else []
        prefixed = [key.removeprefix(USER_KEY_PREFIX) for key in row["chosen"] if key.startswith(USER_KEY_PREFIX)]
        catalog = self.with_profiles(profiles[key] for key in sorted(profiles.keys() & row["profiles"]))
        return replace(
            catalog.with_names(sorted(names, key=lambda found: (found.node, found.key))[:_MAX_NAMES]),
            models=_joined(models),
            agents=_joined(sorted(row["agents"])),
            user_keys=_joined(self.user_keys, sorted({*row["of_user"], *prefixed})),
            open_keys=_joined(sorted(open_keys)),
            lacks_calls=not (set(tools) - {TOOL_NAME} or (models and TOOL not in row["chosen"])),
            is_of_a_pair=True,
            lacks_rows=not (row["nodes"] or row["called"] or row["chosen"]),
            has_conversations=bool(row["any_conversation"]),
        )


def _values_in(text: str) -> list[str]:
    try:
        return stored_values(text, is_json=True)
    except ValueError:  # text that only looks like a list
        return [text]


def _joined(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group if name))
