"""A profile says where a pipeline keeps its decisions, which nodes a turn needs, and what is on offer."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from otel_novaberg.model.errors import suggestion
from otel_novaberg.model.fingerprint import digest
from otel_novaberg.model.profile_tables import ProfileTable, ReflectionSettings, Vocabulary
from otel_novaberg.model.record import NEXT, TOOL, USER_KEY_PREFIX, Art, Decision, Scalar, Side

RESULT_PREFIX = "result."  # of a subject that only an action's result holds


@dataclass(frozen=True, kw_only=True, slots=True)
class NodeRun:
    """One finished run of a node, as a profile's `read` function sees it."""

    step: str  # the node's name in the graph
    state: Mapping[str, Any]  # what the node returned, over the state that it was given
    before: Any  # what the profile's `remember` function returned when the node started


class Node(ProfileTable):
    """One node. `choice`, `reason` and `confidence` are dotted paths; `read` does their job in code."""

    aliases: Sequence[str] = ()
    side: Side = Side.AGENT
    choice: Mapping[str, str] = {}
    reason: str | None = None
    confidence: str | None = None
    coverage: bool = True
    # Nodes may change their state in place, so whatever `read` needs from before must be copied at the start.
    remember: Callable[[Mapping[str, Any]], Any] | None = Field(default=None, exclude=True)
    read: Callable[[NodeRun], Decision] | None = Field(default=None, exclude=True)


class TurnPath(ProfileTable):
    """The nodes that a turn needs, if it shows any of `when`: `node`, `node.key` or `node.key=value`."""

    nodes: Sequence[str]
    when: Sequence[str] = ()


class Dimension(ProfileTable):
    """A key of `choice` with the values on offer."""

    values: Sequence[str] = Field(min_length=1)
    aliases: Mapping[str, str] = {}
    per_turn: Literal["last", "first", "all"] = "last"
    variety: bool = True
    never_promote: Sequence[str] = ()
    may_promote: Sequence[str] = ()  # of the dimensions `tool` and `next`, no other value is ever promoted

    @field_validator("values", "never_promote", "may_promote", mode="before")
    @classmethod
    def _spelled_as_stored(cls, values: object) -> object:
        if not isinstance(values, list | tuple):
            return values
        return [json.dumps(value) if isinstance(value, bool) else value for value in values]

    @model_validator(mode="after")
    def _names_own_values(self) -> Self:
        if len(set(self.values)) < len(self.values):
            raise ValueError("a value is listed twice")
        for value in (*self.never_promote, *self.may_promote, *self.aliases.values()):
            if value not in self.values:
                raise ValueError(f"{value!r} is not one of its values. {suggestion(value, self.values)}")
        return self


class Action(ProfileTable):
    """A tool that changes something.

    *about* names the arguments, or the fields `result.…`, that hold a call's subject. *succeeded* takes a result and
    says whether it is a success, in place of the default reading. *once* stops a second call for the same pair and
    subject. *requires* stops a call until those tools have succeeded in its conversation.
    """

    about: Sequence[str] = ()
    succeeded: Callable[[Any], object] | None = Field(default=None, exclude=True)
    once: bool = False
    requires: Sequence[str] = ()

    @field_validator("about", "requires", mode="before")
    @classmethod
    def _one_is_a_list(cls, names: object) -> object:
        return (names,) if isinstance(names, str) else names

    @model_validator(mode="after")
    def _once_knows_its_subject(self) -> Self:
        if self.once and self.about and all(path.startswith(RESULT_PREFIX) for path in self.about):
            raise ValueError("`once` must know the subject before the call, so `about` must name an argument")
        return self

    @property
    def has_rules(self) -> bool:
        return self.once or bool(self.requires)


class Profile(ProfileTable):
    """All that the recorder and the views know of one pipeline."""

    name: str = Field(min_length=1)
    version: str = ""  # raise it when a `read` function changes, as the fingerprint cannot see code
    language: Literal["de", "en"] = "en"
    turn_id: str | None = None
    pair: tuple[str, str] | None = None
    last_run: Mapping[str, Scalar] = {}
    turn_timeout_seconds: int = Field(default=600, gt=0, lt=2**31)
    nodes: Mapping[str, Node] = {}
    paths: Mapping[str, TurnPath] = {}
    dimensions: Mapping[str, Dimension] = {}
    actions: Mapping[str, Action] = {}
    vocabulary: Vocabulary = Vocabulary()
    reflection: ReflectionSettings = ReflectionSettings()
    # Finds choices in the content of a log entry: (art, node, content).
    read_entry: Callable[[Art, str, Mapping[str, Any]], Decision | None] | None = Field(default=None, exclude=True)

    @field_validator("paths", mode="before")
    @classmethod
    def _a_list_is_a_path(cls, paths: object) -> object:
        if not isinstance(paths, Mapping):
            return paths
        return {name: {"nodes": path} if isinstance(path, list | tuple) else path for name, path in paths.items()}

    @field_validator("dimensions")
    @classmethod
    def _actions_are_not_promoted(cls, dimensions: Mapping[str, Dimension]) -> Mapping[str, Dimension]:
        """A tool or a route has consequences, so "more variety" must never ask for one that was not allowed."""
        guarded = dict(dimensions)
        for name, dimension in dimensions.items():
            if name in (TOOL, NEXT) or dimension.may_promote:
                forbidden = [
                    value
                    for value in dimension.values
                    if value not in dimension.may_promote or value in dimension.never_promote
                ]
                guarded[name] = dimension.model_copy(update={"never_promote": forbidden})
        return guarded

    @model_validator(mode="after")
    def _aliases_are_unique(self) -> Self:
        owners = {name: name for name in self.nodes}
        for name, node in self.nodes.items():
            for alias in node.aliases:
                if owners.setdefault(alias, name) != name:
                    raise ValueError(f"nodes.{name}.aliases: {alias!r} already names the node {owners[alias]!r}")
        return self

    @model_validator(mode="after")
    def _paths_can_be_told_apart(self) -> Self:
        for name, path in self.paths.items():
            for node in path.nodes:
                if node not in self.nodes:
                    raise ValueError(f"paths.{name}: there is no node {node!r}. {suggestion(node, self.nodes)}")
            for condition in path.when:
                if not any(condition == node or condition.startswith(f"{node}.") for node in self.nodes):
                    raise ValueError(
                        f"paths.{name}.when: {condition!r} names no node. {suggestion(condition, self.nodes)}"
                    )
        if len(plain := [name for name, path in self.paths.items() if not path.when]) > 1:
            raise ValueError(f"paths: {' and '.join(plain)} cannot be told apart. Give all but one a `when`")
        return self

    @model_validator(mode="after")
    def _requirements_can_be_met(self) -> Self:
        try:
            TopologicalSorter({name: action.requires for name, action in self.actions.items()}).prepare()
        except CycleError as cycle:
            raise ValueError(f"actions: {' and '.join(cycle.args[1][1:])} could never run, by `requires`") from None
        return self

    @cached_property
    def watched_tools(self) -> frozenset[str]:
        """The actions, and the tools that they require."""
        return frozenset(self.actions).union(*(action.requires for action in self.actions.values()))

    @cached_property
    def tools_with_rules(self) -> frozenset[str]:
        """The actions whose calls `once` or `requires` may stop."""
        return frozenset(name for name, action in self.actions.items() if action.has_rules)

    @cached_property
    def definition(self) -> str:
        """The profile as JSON, without its code."""
        has_code = bool(self.read_entry) or any(node.read for node in self.nodes.values())
        # A profile without actions keeps the fingerprint that it had before there were any.
        fields = self.model_dump(mode="json", exclude=None if self.actions else {"actions"})
        return json.dumps(fields | {"has_code": has_code}, ensure_ascii=False)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.definition)

    @cached_property
    def _names(self) -> Mapping[str, str]:
        return {alias: name for name, node in self.nodes.items() for alias in (name, *node.aliases)}

    def replace(self, **changes: object) -> Self:
        """Return a copy with *changes*, checked like a new profile and with a fingerprint of its own."""
        return self.model_validate({name: getattr(self, name) for name in type(self).model_fields} | changes)

    def canonical_node(self, name: str) -> str:
        return self._names.get(name, name)

    def canonical_value(self, key: str, value: Scalar) -> Scalar:
        # A key such as `strategy.fitting` holds values of the dimension before the dot.
        dimension = self.dimensions.get(key) or self.dimensions.get(key.removeprefix(USER_KEY_PREFIX).partition(".")[0])
        return dimension.aliases.get(value, value) if dimension and isinstance(value, str) else value
