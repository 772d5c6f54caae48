"""Runs a query: one statement counts, and a second fetches the few rows that the answer shows."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from otel_novaberg.model.record import FRAMES, Evidence, Kind, Pair, Side, readable_by
from otel_novaberg.query.compiler import OUTRANKS, Compiler, Holds, Level, Selection, chosen_values
from otel_novaberg.query.conditions import ANY, Condition
from otel_novaberg.query.context import LogContext
from otel_novaberg.query.periods import Period
from otel_novaberg.search import bounds
from otel_novaberg.search.query import NO_GROUP, Ask, Measure, Query
from otel_novaberg.store.connection import Row
from otel_novaberg.store.statements import Fragment, fragment, joined
from otel_novaberg.support.formatting import shortened
from otel_novaberg.support.times import EPOCH, MICROSECOND

_DOUBTS = ("unknown_calls", "only_asked")

Read = Callable[..., list[Row]]  # runs a named statement within the search's bounds


class Ending(NamedTuple):
    """How some calls of one tool or model ended. The *cause* is why one never ran, or that it timed out."""

    kind: str
    status: str
    cause: str
    evidence: str
    name: str


class Amount(NamedTuple):
    """The measure of some rows or turns. Those that lack it are only counted."""

    total: float = 0
    count_of: int = 0
    lacking: int = 0

    def value(self, measure: Measure) -> float | None:
        if measure in (Measure.DURATION, Measure.CONFIDENCE):
            return self.total / self.count_of if self.count_of else None
        return None if self.lacking and not self.count_of else int(self.total)


@dataclass(kw_only=True)
class QueryEvidence:
    """What the log holds on a query. A unit is a turn or a conversation."""

    query: Query
    period: Period
    context: LogContext
    units: int = 0  # those in which the log should be able to tell
    seen_units: int = 0  # those in which it can
    matches: int = 0
    earlier_matches: int = 0  # in turns that began before the period, and went on in it
    mixed: int = 0  # of the matches: those in which the first condition's key also had another value
    without_conversation: int = 0  # turns
    doubts: Counter[str] = field(default_factory=Counter)  # the units in which a call may have gone unseen
    amount: Amount = field(default_factory=Amount)
    largest: float = 0
    groups: dict[str, Amount] = field(default_factory=dict)
    counts: dict[str, dict[str, int]] = field(default_factory=dict)  # units, by key and value
    calls: Counter[Ending] = field(default_factory=Counter)  # all that the conditions are about
    reported: int = 0  # the units that we know from others' spans
    since: datetime | None = None
    until: datetime | None = None
    lost: int = 0
    cut: int = 0
    total_rows: int = 0
    rows: list[Row] = field(default_factory=list)
    chain_of: str = ""  # the turn whose steps the rows are

    @property
    def proves_success(self) -> bool:
        """Whether "succeeded" may be said: our own hook saw each call, and each is one of a declared action."""
        return {ending.evidence for ending in self.calls} == {Evidence.DECLARED} and not self.reported


def _totals_parameters(query: Query, selection: Selection, context: LogContext, zone: str) -> dict[str, Any]:
    both_sides = query.group_by == "side" and not any(condition.side for condition in query.where)
    compiler, where = Compiler(selection, context.profiles, both_sides=both_sides), query.where or (Condition(),)
    verdict = compiler.verdict(where)
    of_tools = [number + 1 for number, condition in enumerate(where) if condition.tool]
    doubted = [number + 1 for number, condition in enumerate(where) if condition.tool or condition.status]
    of_calls = [number for number, condition in enumerate(where) if condition.tool or condition.model]
    shown = [fragment("search/shown", "shown", level=_sql(f"row_level_{number}")) for number in range(len(where))]
    parameters = {
        "verdict": verdict,
        "with_evidence": True,
        "rows": bounds.MAX_ROWS,
        "zone": zone,
        "shown": shown[0] if len(shown) == 1 else joined(", ", shown, "arrayDistinct(arrayConcat({}))"),
        "picks": _picks(query.first, both_sides),
        "has_a_value": bool(query.first.value and not query.first.negated),
        "is_about_a_call": _any_of([f"row_level_{number} % {OUTRANKS} >= {Level.OTHER}" for number in of_calls]),
        "is_in_doubt": _any_of([f"levels[{number}] = {Level.UNKNOWN_END}" for number in doubted]),
        "is_only_asked": _any_of([f"levels[{number}] = {Level.MISSING}" for number in of_tools]) or _sql("false"),
    }
    if query.measure is not Measure.MATCHES or query.group_by != NO_GROUP:
        parameters |= _measure_parameters(query, compiler)
    return parameters | compiler.parameters()


def _measure_parameters(query: Query, compiler: Compiler) -> dict[str, object]:
    first, grouping, measured = query.first, query.grouping, _measured(query, compiler)
    order = ["true"]
    if measured == 0:
        order += [f"item.1 < last_times[{first.before + 1}]"] if first.before is not None else []
        order += [f"item.1 > first_times[{first.after + 1}]"] if first.after is not None else []
    by_side = query.group_by == "side" and first.choice_keys
    return {
        "with_amounts": True,
        "counts_units": query.measure is Measure.MATCHES,
        "measured": None if measured is None else _sql(f"row_level_{measured}"),
        "is_in_order": _sql(" AND ".join(order)),
        "amount": fragment("search/amount", "amount", **{query.measure.value: True}),
        "row_groups": fragment(
            "search/groups",
            "groups",
            **{f"by_{query.group_by.partition('.')[0]}": True},
            **{f"of_{side}": chosen_values(first.but(side=side), side) if by_side else None for side in Side},
            values=list(first.value),
        ),
        "by_day": query.group_by == "day",
        "key_values": grouping and chosen_values(grouping, "group"),
        "key_level": grouping and _sql(f"row_level_{compiler.add(grouping)}"),
    }


def _measured(query: Query, compiler: Compiler) -> int | None:
    """Return the number of the condition whose rows are measured and grouped, or None if whole units are."""
    first = query.first
    has_rows = bool(query.where) and not first.negated
    if query.group_by == "model" and not (has_rows and first.model):
        return compiler.add(Condition(model=(ANY,)))
    needs_tools = query.group_by == "tool" or query.counted_calls == "tool"
    if needs_tools and not (has_rows and first.tool):
        return compiler.add(Condition(tool=(ANY,)))
    if query.measure is Measure.TOKENS and not (has_rows and (first.model or first.node)):
        return compiler.add_level(fragment("search/spender", "spender", agents=list(first.agent) * has_rows))
    groups_units = query.grouping or query.group_by in (NO_GROUP, "day")
    if groups_units and (query.measure is Measure.MATCHES or (query.measure is Measure.DURATION and not has_rows)):
        return None
    return 0 if has_rows else compiler.add(Condition())


def _picks(first: Condition, both_sides: bool) -> Fragment | None:
    """Return the expression for what a row adds to `Answer.counts`: texts with a key, a tab and a value."""
    if first.choice_keys:
        parts = [
            fragment(
                "search/picks",
                f"picks{number}",
                key=key,
                chosen=chosen_values(first.but(key=(key,)), "own", both_sides=both_sides),
                values=[] if first.negated else list(first.value),
            )
            for number, key in enumerate(first.choice_keys)
        ]
        picks = parts[0] if len(parts) == 1 else joined(", ", parts, "arrayConcat({})")
    elif (first.tool or first.model or first.status) and not first.negated:
        picks = fragment("search/picks", "picks", of_calls=bool(first.tool or first.model))
    else:
        return None
    return joined("", [picks], f"if(row_level_0 % {OUTRANKS} >= {Level.OTHER}, {{}}, [])")


def evidence_of(query: Query, selection: Selection, context: LogContext, zone: str, read: Read) -> QueryEvidence:
    """Return the evidence for a query whose names are resolved, with the rows that it shows."""
    totals = read("search/totals", **_totals_parameters(query, selection, context, zone))
    found, period = QueryEvidence(query=query, period=selection.period, context=context), selection.period
    found.earlier_matches = sum(row["units"] for row in totals if row["began_earlier"] and row["verdict"] == Holds.YES)
    inside = [row for row in totals if not row["began_earlier"]]
    found.without_conversation = sum(row["due"] for row in inside if row["lacks_conversation"])
    by_verdict = {Holds(row["verdict"]): row for row in inside if not row["lacks_conversation"]}
    for verdict, row in by_verdict.items():
        doubts = Counter({name: row.get(name, 0) for name in _DOUBTS})
        found.units += max(row["due"], doubts.total()) if verdict is Holds.UNKNOWN else row["units"]
        found.seen_units += 0 if verdict is Holds.UNKNOWN else row["units"]
        found.doubts += doubts if verdict is Holds.UNKNOWN else Counter()
        found.cut += row["cut"]
        found.reported += row["reported"]
        calls = zip(*row.get("call_counts", ()), strict=True)
        found.calls.update({Ending(*call.split("\t", 4)): number for call, number in calls})
    is_of_turns = period.last_turns or period.is_this_turn or selection.turn_id
    if by_verdict:
        earliest = min(row["since"] for row in by_verdict.values())
        found.since = max(period.since or earliest, min(earliest, context.first or earliest))
        found.until = max(row["until"] for row in by_verdict.values()) + MICROSECOND if is_of_turns else period.until
    # What was lost after the newest turn began may have been a newer one.
    since = (found.since if is_of_turns else period.since) or EPOCH
    until = found.until if selection.turn_id else period.until
    found.lost = sum(n for begin, end, n in context.losses if end >= since and (until is None or begin < until))
    if matched := by_verdict.get(Holds.YES):
        _take_matches(found, matched)
        _fetch_rows(found, matched, selection, read)
    elif (missed := by_verdict.get(Holds.NO)) and any(condition.tool or condition.model for condition in query.where):
        found.rows = [row for row in _rows_at(missed["newest"], query, selection.pair, read) if "status" in row]
    return found


def _take_matches(found: QueryEvidence, row: Row) -> None:
    found.matches, found.mixed, found.total_rows = row["units"], row.get("mixed", 0), row["total_rows"]
    found.amount, found.largest = Amount(row["units"], row["units"]), row.get("largest", 0)
    if "sums" in row:
        found.groups = {group: Amount(*sums) for group, *sums in zip(*row["sums"], strict=True)}
        overall = found.groups.pop("", Amount())
        found.amount = found.amount if found.query.measure is Measure.MATCHES else overall
    for pick, units in sorted(zip(*row.get("counts", ()), strict=True), key=lambda count: -count[1]):
        key, _, value = pick.partition("\t")
        found.counts.setdefault(key, {})[value] = units


def _fetch_rows(found: QueryEvidence, matched: Row, selection: Selection, read: Read) -> None:
    query = found.query
    if query.kind is Ask.WHY or (query.has_an_order and query.kind is Ask.COUNT):
        user_id, character_id, found.chain_of, conversation = matched["newest_unit"]
        unit = {"turn_id": found.chain_of, "conversation": conversation * selection.by_conversation}
        owner = readable_by(selection.pair or Pair(user_id, character_id))
        limits = {"since": matched["since"], "chars": bounds.MAX_REASON_CHARS, "limit": bounds.MAX_CHAIN_ROWS}
        rows = read("search/rows", **owner, **unit, **limits, names_users=selection.pair is None)
        found.total_rows = max((row.pop("all_rows") for row in rows), default=0)
        found.rows = [_presentable(row) for row in reversed(rows)]
    elif query.kind is not Ask.NEVER and found.total_rows:
        places = [matched["oldest"]] if query.kind is Ask.FIRST else matched["newest"]
        found.rows = _rows_at(places[:1] if query.kind is Ask.LATEST else places, query, selection.pair, read)


def _rows_at(places: Sequence[tuple[int, int]], query: Query, pair: Pair | None, read: Read) -> list[Row]:
    """Return the rows at some places, newest first. A place is a negated time in microseconds, and a span id."""
    if not places:
        return []
    rows = read(
        "search/rows",
        **readable_by(pair),
        names_users=pair is None,
        times=[EPOCH - negated_us * MICROSECOND for negated_us, _ in places],
        span_ids=[span_id for _, span_id in places],
        words=list(query.first.word),
        chars=bounds.MAX_REASON_CHARS,
        limit=len(places),
    )
    return list(map(_presentable, rows))


def _presentable(row: Row) -> Row:
    kind, step, agent, status = (row.pop(name) for name in ("kind", "step", "agent", "call_status"))
    known = {"about": row.pop("about"), "evidence": row.pop("evidence") or None}
    row["span_id"] = f"{row['span_id']:016x}"
    reason = shortened(row["reason"], bounds.MAX_REASON_CHARS)
    if kind in (Kind.TOOL, Kind.MODEL):
        row |= {kind: step or None, "agent": agent or None, "status": status, "error": reason or None, **known}
        row["choice"] = {kind: step} if step else {}
    node = row["node"] or (kind if kind in FRAMES else "")
    texts = {"outcome": row["outcome"], "reason": reason, "excerpt": row["excerpt"]}
    return row | {"node": node} | {name: text or None for name, text in texts.items()}


def _sql(text: str) -> Fragment:
    return Fragment(text, {})


def _any_of(tests: Sequence[str]) -> Fragment | None:
    return _sql(" OR ".join(tests)) if tests else None
