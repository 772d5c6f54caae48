"""Counts a search's turns: in how many the log could tell, and in how many the subject happened."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from otel_novaberg.model.record import TOOL, Side
from otel_novaberg.search.bounds import MAX_ROWS
from otel_novaberg.search.candidates import Candidate, RowRef, SearchGroup
from otel_novaberg.search.query import Pick, Query, Subject
from otel_novaberg.turns.judge import Turn


@dataclass(kw_only=True)
class Tally:
    turns: int = 0
    seen_turns: int = 0  # those in which the log could tell
    matches: int = 0
    total_rows: int = 0
    explained_rows: int = 0
    unexplained_rows: int = 0
    by_day: dict[str, Counter[Pick]] = field(default_factory=dict)
    newest: list[RowRef] = field(default_factory=list)
    oldest: RowRef | None = None
    examples: dict[Pick, RowRef] = field(default_factory=dict)  # the newest row with each value

    @property
    def counts(self) -> Counter[Pick]:
        total: Counter[Pick] = Counter()
        for picks in self.by_day.values():
            total.update(picks)
        return total


def tally(query: Query, groups: Iterable[SearchGroup]) -> Tally:
    """Judge one turn of each group, and count it as often as the group has turns."""
    found, subject = Tally(), query.subject
    by_day: Counter[tuple[str, Pick]] = Counter()
    for turn, running, turns, candidates in groups:
        ranked = _ranked(candidates, subject)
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
            found.total_rows += turns * len(hits)
            for pick in _add_hits(found, hits, subject):
                by_day.update({(day, pick): its_turns for day, its_turns in hits[0].by_day.items()})
    for (day, pick), turns in sorted(by_day.items()):
        found.by_day.setdefault(day, Counter())[pick] = turns
    return found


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


def _add_hits(found: Tally, hits: list[Candidate], subject: Subject) -> set[Pick]:
    """Note the rows that show the subject in a group's turns, and return their values."""
    picks = set()
    for row in hits:
        found.newest = sorted(found.newest + row.newest, reverse=True)[:MAX_ROWS]
        found.oldest = min(found.oldest or row.oldest, row.oldest)
        for pick in row.picks:
            if subject.negated or not subject.picks or pick in subject.picks:
                picks.add(pick)
                found.examples[pick] = max(found.examples.get(pick, row.oldest), row.newest[0])
    return picks
