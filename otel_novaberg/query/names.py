"""The names that a log has. A condition is checked against them, so a misspelling is an error and not a 0."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Self

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, Side
from otel_novaberg.query.conditions import ANY, CONFIDENCE, DURATION, Condition
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import stored_values

MAX_VALUES = 500  # of one key or label, as in `query/names.sql`

_MAX_VALUE_BYTES = 64
_NUMBER = re.compile(r"-?\d[\d.eE+-]*")
_FLAGS = {"true", "false"}


class UnknownName(UsageError):
    """A *name* that the log does not have in a *field*. It may be one of another field, or resemble some."""

    def __init__(self, field: str, name: str, nearest: Sequence[str], belongs_in: str = "") -> None:
        hint = f" The nearest names are: {', '.join(nearest)}." if nearest else ""
        super().__init__(f"The log has no {field} {name[:60]!r}.{f' It is a {belongs_in}.' if belongs_in else hint}")
        self.field, self.name, self.nearest, self.belongs_in = field, name, nearest, belongs_in


class NoCalls(UsageError):
    def __init__(self) -> None:
        super().__init__("The log has no call of a tool or a model, so it cannot tell which tools ran.")


class NoSubjects(UsageError):
    def __init__(self, tool: str) -> None:
        super().__init__(f"What a call of {tool!r} is about is not recorded. Declare it with Action(about=…).")
        self.tool = tool


@dataclass(kw_only=True)
class Names:
    """The names that a condition may use. Each set of names is a dict, which keeps their order."""

    tools: dict[str, None] = field(default_factory=dict)
    with_subjects: dict[str, None] = field(default_factory=dict)  # the actions that declare `about`
    models: dict[str, None] = field(default_factory=dict)
    agents: dict[str, None] = field(default_factory=dict)
    nodes: dict[str, None] = field(default_factory=dict)
    scores: dict[str, None] = field(default_factory=dict)
    values: dict[str, dict[str, None]] = field(default_factory=dict)  # by key
    labels: dict[str, dict[str, None]] = field(default_factory=dict)
    on_offer: dict[str, Sequence[str]] = field(default_factory=dict)  # by key
    unlisted: set[str] = field(default_factory=set)  # the keys and labels with further values, such as numbers
    aliases: dict[tuple[str, str], str] = field(default_factory=dict)  # by key and alias; a node's have no key
    records_calls: bool = True  # otherwise the log tells at most which tools were asked for

    @classmethod
    def of(cls, profiles: Iterable[Profile]) -> Self:
        """Return the names of *profiles*. What is on offer for a key is told by the first that has it."""
        names = cls()
        for profile in profiles:
            names._add_profile(profile)
        return names

    def add_recorded(self, row: Row) -> None:
        """Add the names in the row of `query/names.sql`. What a profile offers for a key stays as it is."""
        for kind in ("tools", "models", "agents", "nodes", "scores"):
            getattr(self, kind).update(dict.fromkeys(sorted(filter(None, row[kind]))))
        for key, offered in sorted(row.get("on_offer", {}).items()):
            self._add_values(key, offered)
            self.on_offer.setdefault(key, sorted(offered))
        for key in sorted(row.get("left_unchosen", ())):
            self._add_values(key, ())
        for key, texts in sorted(row.get("chosen", {}).items()):
            values = {value for text in texts for value in stored_values(text, key in row["not_text"])}
            named = [value for value in sorted(values) if len(value.encode()) <= _MAX_VALUE_BYTES]
            self._add_values(key, named := [value for value in named if not _NUMBER.fullmatch(value)])
            if len(named) < len(values) or len(texts) >= MAX_VALUES:
                self.unlisted.add(key.removeprefix(USER_KEY_PREFIX))
        for label, texts in sorted(row.get("labels", {}).items()):
            self.labels[label] = dict.fromkeys(sorted(texts))
            self.unlisted.update([f"label.{label}"] if len(texts) >= MAX_VALUES else [])

    def resolved(self, condition: Condition) -> Condition:
        """Return *condition* with each name as the log spells it. Letter case may differ, as long as one name fits."""
        if condition.tool and not self.records_calls:
            raise NoCalls
        is_the_users = any(key.startswith(USER_KEY_PREFIX) for key in condition.key)
        plain_keys = [key.removeprefix(USER_KEY_PREFIX) for key in condition.key]
        keys = self.spelled("key", plain_keys, [*self.values, CONFIDENCE, DURATION])
        [label] = self.spelled("label", [condition.label], self.labels) if condition.label else [""]
        values = condition.value
        if label and f"label.{label}" not in self.unlisted:
            values = self.spelled("value", values, self.labels[label])
        elif values and not (label or condition.score):
            values = self._spelled_values(keys, values)
            keys = keys or tuple(key for key, known in self.values.items() if not known.keys().isdisjoint(values))
        return condition.but(
            tool=self._tools_of(condition),
            model=self.spelled("model", condition.model, [ANY, *self.models]),
            agent=self.spelled("agent", condition.agent, self.agents),
            node=self.spelled("node", [self.aliases.get(("", node), node) for node in condition.node], self.nodes),
            key=keys,
            value=values,
            side=Side.USER if is_the_users else condition.side,
            label=label,
            score="".join(self.spelled("score", [condition.score], self.scores)) if condition.score else "",
        )

    def declares(self, condition: Condition) -> bool:
        """Whether *condition* names only nodes, and keys with what is on offer for them, that are spelled as here."""
        offered = {value for key in condition.choice_keys for value in self.on_offer.get(key, ())}
        has_keys = set(condition.choice_keys) <= self.on_offer.keys() and set(condition.value) <= offered
        of_rows = condition.tool or condition.model or condition.agent or condition.label or condition.score
        return has_keys and set(condition.node) <= self.nodes.keys() and not of_rows

    def spelled(self, kind: str, names: Iterable[str], known: Collection[str]) -> tuple[str, ...]:
        found: list[str] = []
        for name in names:
            alike = [name] if name in known else list({other for other in known if _is_alike(other, name)})
            if len(alike) != 1:
                raise UnknownName(kind, name, _nearest(name, known), self._other_field(kind, name))
            found += alike
        return tuple(dict.fromkeys(found))

    def _tools_of(self, condition: Condition) -> tuple[str, ...]:
        """Return the condition's tools as the log spells them. With a subject, `*` is the tools that record one."""
        tools = self.spelled("tool", condition.tool, [ANY, *self.tools])
        if condition.about and ANY in tools and self.with_subjects:
            return tuple(self.with_subjects)
        if condition.about and (without := [tool for tool in tools if tool not in self.with_subjects]):
            raise NoSubjects(without[0])
        return tools

    def _spelled_values(self, keys: Sequence[str], values: Sequence[str]) -> tuple[str, ...]:
        known = {value for key in keys or self.values for value in self.values.get(key, ())}
        known |= _FLAGS if keys and _FLAGS & known else set()
        values = [self.aliases.get((keys[0], value), value) if keys else value for value in values]
        if self.unlisted.intersection(keys):
            known |= {value for value in values if not any(_is_alike(other, value) for other in known)}
        return self.spelled("value", values, known)

    def _other_field(self, kind: str, name: str) -> str:
        """Return where a name belongs, as the nearest names of the wrong field would lead further astray."""
        fields: Mapping[str, Collection[str]] = {"tool": self.tools, "node": self.nodes, "agent": self.agents}
        return next((other for other, known in fields.items() if kind in (*fields, "model") and name in known), "")

    def _add_profile(self, profile: Profile) -> None:
        for name, node in profile.nodes.items():
            self.nodes[name] = None
            self.aliases.update({("", alias): name for alias in node.aliases})
            for key in node.choice:
                self._add_values(key, ())
        for key, dimension in profile.dimensions.items():
            self._add_values(key, dimension.values)
            self.on_offer.setdefault(key, dimension.values)
            self.aliases.update({(key, alias): value for alias, value in dimension.aliases.items()})
        self.tools.update(dict.fromkeys(profile.actions))
        self.with_subjects.update({name: None for name, action in profile.actions.items() if action.about})
        for key, values in profile.reflection.objections.items():
            self._add_values(key, values)
        for term in profile.vocabulary.terms:
            self.nodes.update({term.node: None} if term.node else {})
            if term.key:
                self._add_values(term.key, term.values)

    def _add_values(self, key: str, values: Collection[str]) -> None:
        self.values.setdefault(key.removeprefix(USER_KEY_PREFIX), {}).update(dict.fromkeys(values))
        if key == TOOL:
            self.tools.update(dict.fromkeys(values))


def _is_alike(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()


def _nearest(name: str, known: Collection[str]) -> list[str]:
    """Return up to three names: those that hold *name*, and then the most alike."""
    by_fold = {other.casefold(): other for other in sorted(known) if other != ANY}
    wanted = name[:100].casefold()
    ranked = [other for other in by_fold if wanted in other] + get_close_matches(wanted, by_fold, cutoff=0)
    return [by_fold[other] for other in dict.fromkeys(ranked)][:3]
