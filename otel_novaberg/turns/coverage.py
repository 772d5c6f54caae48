"""Counts groups of turns: which nodes wrote, on which days, and which paths the turns took."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date

from otel_novaberg.model.record import Pair
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import Store
from otel_novaberg.turns.judge import JudgedTurn
from otel_novaberg.turns.reader import TurnGroup, TurnReader

STATUSES = ("decided", "logged", "idle", "fallback", "failed", "interrupted", "missing", "pending", "not_on_path")
_WITHOUT_A_ROW = ("missing", "pending", "not_on_path")


def coverage_of(store: Store, pair: Pair | None) -> Row:
    """Return the coverage of a pair's whole log, or with None of all users'."""
    return coverage(TurnReader.open(store, pair).groups())


def coverage(groups: Iterable[TurnGroup]) -> Row:
    """Return both figures: `coverage` counts the nodes expected on each turn's path, `share_of_all` every node."""
    statuses: defaultdict[str, Counter[str]] = defaultdict(Counter)
    positions: dict[str, int] = {}  # of each node, in the profile of its newest turn
    unknown: Counter[str] = Counter()  # of the turns that are counted as not on the path
    counted = sorted(_covered(groups), key=lambda group: group.newest)
    for group in counted:
        turns = group.turns
        unknown.update(dict.fromkeys(group.verdict.unknown, turns))
        for position, node in enumerate(group.verdict.nodes):
            statuses[node][group.verdict.status(node)] += turns
            positions[node] = position
    nodes = [
        {"node": node, "turns": statuses[node].total(), **_figures(statuses[node]), "unknown": unknown[node]}
        for node in sorted(positions, key=lambda node: (positions[node], node))
    ]
    total = _figures(sum(statuses.values(), Counter[str]()))
    return {"turns": sum(group.turns for group in counted), **total, "unknown": unknown.total(), "nodes": nodes}


def coverage_by_day(groups: Iterable[TurnGroup]) -> dict[tuple[str, date], Row]:
    """Return, by node and day, in how many turns a row was `expected`, `recorded`, `missing` or `pending`."""
    # Most groups agree on most nodes, so their days are added up once for each node and status.
    days: defaultdict[tuple[str, str], Counter[date]] = defaultdict(Counter)
    for group in _covered(groups):
        for node in group.verdict.unknown:
            days[node, "unknown"].update(group.by_day)
        for node in group.verdict.nodes:
            status = group.verdict.status(node)
            days[node, status if status in _WITHOUT_A_ROW else "recorded"].update(group.by_day)
    cells: defaultdict[tuple[str, date], Row] = defaultdict(
        lambda: dict.fromkeys(("recorded", "unknown", *_WITHOUT_A_ROW), 0)
    )
    for (node, status), by_day in days.items():
        for day, turns in by_day.items():
            cells[node, day][status] = turns
    return {place: cell | {"expected": cell["recorded"] + cell["missing"]} for place, cell in cells.items()}


def is_listed(verdict: JudgedTurn) -> bool:
    """Whether a turn is shown and counted: a conversation turn, or any turn without a pair."""
    return verdict.conversation or not verdict.facts.paired


def turn_counts(groups: Sequence[TurnGroup]) -> Row:
    listed = [group for group in groups if is_listed(group.verdict)]
    return {
        "turns": sum(group.turns for group in listed),
        "incomplete": sum(group.turns for group in listed if group.verdict.missing),
        "still_open": sum(group.turns for group in listed if group.verdict.open),
        "background": sum(group.turns for group in groups if not is_listed(group.verdict)),
    }


def turns_by_day(groups: Iterable[TurnGroup]) -> Counter[date]:
    return sum((Counter(group.by_day) for group in groups if group.verdict.conversation), Counter[date]())


def paths(groups: Iterable[TurnGroup]) -> list[Row]:
    """Return the paths that conversation turns took, the commonest first."""
    turns: Counter[str] = Counter()
    for group in groups:
        if path := group.verdict.path:
            turns[path] += group.turns
    return [
        {"path": path, "turns": turns[path], "share": turns[path] / turns.total()}
        for path in sorted(turns, key=lambda path: (-turns[path], path))
    ]


def _covered(groups: Iterable[TurnGroup]) -> list[TurnGroup]:
    return [group for group in groups if group.verdict.conversation and not group.verdict.expired]


def _figures(statuses: Counter[str]) -> Row:
    recorded = statuses.total() - sum(statuses[status] for status in _WITHOUT_A_ROW)
    expected, settled = recorded + statuses["missing"], statuses.total() - statuses["pending"]
    return {
        "expected": expected,
        "recorded": recorded,
        "coverage": recorded / expected if expected else None,
        "share_of_all": recorded / settled if settled else None,
        **{status: statuses[status] for status in STATUSES},
    }
