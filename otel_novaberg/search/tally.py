"""Counts a search's turns: in how many the log could tell, and in how many the subject happened.

ClickHouse groups the turns that look alike (`search/groups.sql`). The rules here judge one turn of each group.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, Side
from otel_novaberg.search.bounds import MAX_ROWS, TOOL_NAME
from otel_novaberg.search.query import Pick, Query, Subject
from otel_novaberg.store.connection import Row
from otel_novaberg.turns.judge import Turn


class Candidate(NamedTuple):
    """A row that bears on the subject."""

    place: int  # among the turn's candidates
    own: bool  # a node's own decision, or the call that an outcome belongs to
    picks: list[Pick]
    idle: bool  # the node had nothing to choose for a key of the subject
    has_words: bool
    has_reason: bool


@dataclass(kw_only=True)
class Tally:
    """The counts of a search. A reference to a row sorts by time, and reads `time_us:span_id turn_id`."""

    turns: int = 0
    seen_turns: int = 0  # those in which the log could tell
    matches: int = 0
    total_rows: int = 0
    explained_rows: int = 0
    unexplained_rows: int = 0
    by_day: dict[str, Counter[Pick]] = field(default_factory=dict)
    newest: list[str] = field(default_factory=list)
    oldest: str = ""
    examples: dict[Pick, str] = field(default_factory=dict)  # the newest row with each value

    @property
    def counts(self) -> Counter[Pick]:
        total: Counter[Pick] = Counter()
        for picks in self.by_day.values():
            total.update(picks)
        return total


def tally(query: Query, groups: Iterable[tuple[Turn, Row]]) -> Tally:
    """Count the rows of `search/groups.sql`, each with the verdict on its turns."""
    found, subject = Tally(), query.subject
    by_day: Counter[tuple[str, Pick]] = Counter()
    for turn, group in groups:
        turns, running = group["turns"], bool(group["running"])
        ranked = _ranked(_candidates(group, subject), subject)
        real = [row for row in ranked if row.picks or not subject.keys]
        counted = real[:1] if query.per_turn == "first" else real[-1:] if query.per_turn == "last" else real
        matching = [row for row in counted if not subject.picks or any(pick in subject.picks for pick in row.picks)]
        fitting = [row for row in matching if row.has_words]
        due = turn.conversation and not (turn.open or turn.expired or running)
        seen = bool(real) or any(row.idle for row in ranked) or (not running and _vouches(turn, subject, due=due))
        seen = seen and (turn.conversation or subject.names_a_decision or bool(subject.words))
        happened = seen and bool(fitting) != subject.negated
        found.turns += turns * (due or seen)
        found.seen_turns += turns * seen
        found.matches += turns * happened
        found.explained_rows += turns * sum(row.has_reason for row in matching)
        found.unexplained_rows += turns * sum(not row.has_reason for row in matching)
        if happened and (hits := counted if subject.negated else fitting):
            picks = _add_hits(found, hits, group, subject)
            for day, its_turns in group["by_day"][hits[0].place].items():
                for pick in picks:
                    by_day[day, pick] += its_turns
    for (day, pick), turns in sorted(by_day.items()):
        found.by_day.setdefault(day, Counter())[pick] = turns
    return found


def _candidates(group: Row, subject: Subject) -> list[Candidate]:
    candidates = []
    for place, (kind, side, name, choices, idle, has_words, has_reason) in enumerate(group["candidates"]):
        picks = [(pick["key"], pick["value"]) for pick in choices]
        if subject.outcomes:
            picks = [("node", name)]
        elif subject.keys:
            prefix = "" if side == subject.side else USER_KEY_PREFIX
            # The search that is running is no tool that was used.
            picks = [
                (key.removeprefix(prefix), value) for key, value in picks if not group["running"] or value != TOOL_NAME
            ]
        own = kind not in ("run", "turn") if subject.outcomes else kind == "decision"
        candidates.append(Candidate(place, own, picks, bool(idle), bool(has_words), bool(has_reason)))
    return candidates


def _ranked(candidates: list[Candidate], subject: Subject) -> list[Candidate]:
    """Return the rows that speak for a turn. A decision outranks log entries, of which the first counts."""
    by_value = bool(subject.keys or subject.outcomes)
    if subject.words and not by_value:
        return candidates
    return [row for row in candidates if row.own] or (candidates[:1] if by_value else candidates)


def _vouches(turn: Turn, subject: Subject, *, due: bool) -> bool:
    """Whether the turn's other rows show that the subject did not happen, where its absence leaves no row."""
    # A node that calls no tool, or was not needed, has no key to say so.
    if subject.keys and not subject.witness and (subject.keys, subject.side) != ((TOOL,), Side.AGENT):
        return False
    witnesses = [] if subject.witness == "*" else [*subject.nodes, *filter(None, [subject.witness])]
    if not (turn.conversation or witnesses) or any(node in turn.missing for node in subject.nodes):
        return False
    if any(not witnesses or node in witnesses for node in turn.deciders):
        return True
    is_whole = due and not turn.missing and all(node in turn.nodes for node in subject.nodes)
    return is_whole and not (subject.keys or subject.outcomes)


def _add_hits(found: Tally, hits: list[Candidate], group: Row, subject: Subject) -> set[Pick]:
    """Note the rows that show the subject in a group's turns, and return their values."""
    picks = set()
    found.total_rows += group["turns"] * len(hits)
    for row in hits:
        newest, oldest = group["newest"][row.place], group["oldest"][row.place]
        found.newest = sorted(found.newest + newest, reverse=True)[:MAX_ROWS]
        found.oldest = min(found.oldest or oldest, oldest)
        for pick in row.picks:
            if subject.negated or not subject.picks or pick in subject.picks:
                picks.add(pick)
                found.examples[pick] = max(found.examples.get(pick, ""), newest[0])
    return picks
