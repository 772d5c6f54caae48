"""Judges a turn by its profile: its path, the nodes that it lacks, and the value that it gives each dimension.

These are pure functions. The SQL views say the same for Grafana, and a property test holds the two together.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

# A node that ran several times shows the highest of its statuses. `turn_facts` stores these ranks.
_STATUS_BY_RANK = dict(enumerate(("logged", "failed", "interrupted", "idle", "decided", "fallback", "failed"), 1))


class StoredNode(msgspec.Struct, frozen=True):
    coverage: bool = False


class StoredPath(msgspec.Struct, frozen=True):
    nodes: Sequence[str] = ()
    when: Sequence[str] = ()


class StoredDimension(msgspec.Struct, frozen=True):
    values: Sequence[str] = ()
    per_turn: str = "last"
    variety: bool = False


class StoredProfile(msgspec.Struct, frozen=True):
    """The part of a stored `Profile` that judging reads. Other fields are ignored, so any release's profile opens."""

    turn_timeout_seconds: int = 0
    nodes: Mapping[str, StoredNode] = {}
    paths: Mapping[str, StoredPath] = {}
    dimensions: Mapping[str, StoredDimension] = {}
    actions: Mapping[str, object] = {}


class Facts(NamedTuple):
    """What a turn's rows say, before a profile judges it. Turns with equal facts get the same verdict."""

    paired: bool
    fingerprint: str  # of the profile that it was recorded under
    status_ranks: Mapping[str, int]  # by node
    conditions_met: Sequence[str]  # of those that the profiles' paths name under `when`
    quiet_seconds: int  # since its last row, up to the longest timeout; a closed turn has that timeout
    past_retention: bool  # only its `turn_roh` is left


@dataclass(frozen=True, kw_only=True)
class JudgedTurn:
    """What its profile makes of a turn. One that lies on no path, such as a background job, is no conversation."""

    facts: Facts
    profile: StoredProfile
    paths: Sequence[str]
    open: bool
    nodes: Sequence[str]  # those that coverage counts
    expected: Sequence[str]
    missing: Sequence[str]

    @property
    def conversation(self) -> bool:
        return bool(self.paths)

    @property
    def path(self) -> str | None:
        return "+".join(self.paths) or None

    @property
    def expired(self) -> bool:
        return self.facts.past_retention

    @property
    def recorded(self) -> list[str]:
        return [node for node in self.nodes if node in self.facts.status_ranks]

    @property
    def unknown(self) -> list[str]:
        """The nodes that may have been needed, as the node that decides on their path left no row."""
        silent = tuple(f"{node}." for node in self.missing)
        paths = [
            path for path in self.profile.paths.values() if any(f"{sign}.".startswith(silent) for sign in path.when)
        ]
        return [node for node in self.nodes if node not in self.expected and any(node in path.nodes for path in paths)]

    @property
    def missing_at_the_end(self) -> list[str]:
        """The missing nodes that come after all recorded ones. A turn that crashed has not reached them."""
        last = max((self.expected.index(node) for node in self.recorded), default=-1)
        return [node for node in self.missing if self.expected.index(node) > last]

    @property
    def is_troubled(self) -> bool:
        return bool(self.missing or self.nodes_with("failed") or self.nodes_with("fallback"))

    def nodes_with(self, status: str) -> list[str]:
        """Return the nodes whose rows show *status*, also those that coverage does not count."""
        return [node for node in self.facts.status_ranks if self.status(node) == status]

    def status(self, node: str) -> str:
        """Return what *node* did, or why it has no row."""
        if node in self.facts.status_ranks:
            return _STATUS_BY_RANK[self.facts.status_ranks[node]]
        return "not_on_path" if node not in self.expected else "pending" if self.open else "missing"


def judge(facts: Facts, profile: StoredProfile) -> JudgedTurn:
    """Return the verdict on a turn. It lies on each path whose conditions it meets, and needs the nodes of them all."""
    ran = facts.status_ranks
    # A profile that names no nodes takes those that the turn has.
    nodes = [name for name, node in profile.nodes.items() if node.coverage] or list(ran)
    paths = profile.paths or {"default": StoredPath(nodes)}
    taken = [name for name, path in paths.items() if any(condition in facts.conditions_met for condition in path.when)]
    if not taken and any(node in ran for node in nodes):
        taken = [name for name, path in paths.items() if not path.when]
    taken = taken if facts.paired else []
    needed = {node for name in taken for node in paths[name].nodes}
    expected = [node for node in nodes if node in needed or node in ran]
    is_open = facts.quiet_seconds < profile.turn_timeout_seconds
    # An open turn may still get its rows, and an expired one has lost them.
    missing = [] if is_open or facts.past_retention else [node for node in expected if node not in ran]
    return JudgedTurn(
        facts=facts, profile=profile, paths=taken, open=is_open, nodes=nodes, expected=expected, missing=missing
    )


class Choice(NamedTuple):
    """One value that a record chose, or one key that it left unchosen."""

    key: str
    side: str
    decided: bool  # by a node's own decision, and not in a log entry
    time_us: int
    value: str
    unchosen: str  # why no value was chosen


class Value(NamedTuple):
    """What a turn gives a dimension for one side: its values, or why it has none. With neither, it is a gap."""

    chosen: Sequence[str] = ()
    unchosen: str = ""


def dimension_values(choices: Iterable[Choice], profile: StoredProfile) -> dict[tuple[str, str], Value]:
    """Return a turn's values by dimension and side. A gap has no entry."""
    grouped: dict[tuple[str, str], list[Choice]] = {}
    for choice in choices:
        if choice.key in profile.dimensions:
            grouped.setdefault((choice.key, choice.side), []).append(choice)
    return {(key, side): _value(group, profile.dimensions[key].per_turn) for (key, side), group in grouped.items()}


def _value(choices: list[Choice], per_turn: str) -> Value:
    """Return the value that counts: from decisions, or else from the first log entry, as a retry's is a copy."""
    if not (counted := [choice for choice in choices if choice.decided]):
        first = min(choice.time_us for choice in choices)
        counted = [choice for choice in choices if choice.time_us == first]
    if len(counted) == 1 and not counted[0].unchosen:  # as in most turns
        return Value([counted[0].value])
    if not (real := [choice for choice in counted if not choice.unchosen]):
        return Value(unchosen=max(choice.unchosen for choice in counted))
    moment = (min if per_turn == "first" else max)(choice.time_us for choice in real)
    return Value(sorted({choice.value for choice in real if per_turn == "all" or choice.time_us == moment}))
