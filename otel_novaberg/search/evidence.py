"""Runs a query against one pair's log, within the bounds, and gathers the evidence for its answer."""

import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from otel_novaberg.model.record import TOOL, Pair, Side
from otel_novaberg.search import bounds
from otel_novaberg.search.candidates import RowRef, search_groups
from otel_novaberg.search.catalog import Catalog, recorded_names
from otel_novaberg.search.language.calendar_words import midnight
from otel_novaberg.search.language.spelling import pattern_for
from otel_novaberg.search.query import Ask, Period, Query
from otel_novaberg.search.tally import Tally, tally
from otel_novaberg.store.connection import QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.reader import Context, StoredTurn, TurnReader

_TICK = timedelta(microseconds=1)
_CLOCK_SKEW = timedelta(minutes=5)  # another machine's rows may be ahead of our "now"


@dataclass(kw_only=True)
class Evidence:
    """What the log holds on a query. With no *since*, it has no turn to look at."""

    plan: Query
    first: datetime | None = None  # the pair's first record, or any that lies before the period
    expired_before: datetime = EPOCH
    since: datetime | None = None
    until: datetime | None = None
    capped: bool = False  # the search began later than was asked
    turn_ids: Sequence[str] = ()
    tally: Tally = field(default_factory=Tally)
    rows: list[Row] = field(default_factory=list)
    chain_of: str = ""  # the turn whose decisions the rows are
    lost: int = 0
    cut: int = 0


class PairLog:
    """One pair's part of the store, for one search. Every statement gets the pair from here."""

    def __init__(self, store: Store, pair: Pair, now: datetime, zone: ZoneInfo, running: str, deadline: float) -> None:
        """*running* is the id of the turn that asks, and *deadline* is a time of `time.monotonic`."""
        self._store, self._pair, self._now, self._zone = store, pair, now, zone
        self._running, self._deadline = running, deadline
        self._context = in_background(lambda: Context.read(store, self._settings))
        self._floors: dict[Period, Future[datetime]] = {}
        self._whole_log: Row | None = None  # the catalog's row, if it covers all; that spares two reads

    def look_ahead(self, period: Period) -> Future[datetime]:
        """Start to find out how far back a search of *period* may look."""
        if period not in self._floors:
            self._floors[period] = in_background(lambda: self._floor(period))
        return self._floors[period]

    def with_recorded_names(self, catalog: Catalog) -> Catalog:
        """Return *catalog* with the names in the pair's newest rows, and in the profiles that those came under."""
        [row] = self._query("search/catalog")
        self._whole_log = row if row["whole_log"] else None
        return catalog.with_names(recorded_names(row, self._context.result().profiles))

    def evidence(self, plan: Query) -> Evidence:
        found = self._scope(plan)
        if found.since is None or found.until is None:
            return found
        reader = self._reader(found.since, found.until, found.turn_ids)
        found.tally = self._tally(reader, plan)
        if not found.tally.seen_turns and plan.either_side:
            of_user = replace(plan, subject=replace(plan.subject, side=Side.USER))
            if (other := self._tally(reader, of_user)).seen_turns:
                found.plan, found.tally = of_user, other
        lost = in_background(lambda: reader.query("search/losses"))  # now that the counting has left a core free
        if refs := self._refs_to_show(found, reader):
            found.rows = self._rows(refs, found.plan)
        if not self._whole_log or self._whole_log["any_cut"]:
            found.cut = reader.query("search/cuts")[0]["records"]
        found.lost = lost.result()[0]["records"]
        return found

    @property
    def _settings(self) -> QuerySettings:
        return bounds.settings_within(self._deadline - time.monotonic())

    def _query(self, name: str, **parameters: object) -> list[Row]:
        return self._store.query(name, settings=self._settings, **self._pair._asdict(), **parameters)

    def _reader(self, since: datetime, until: datetime, turn_ids: Sequence[str] = ()) -> TurnReader:
        return TurnReader(
            store=self._store,
            pair=self._pair,
            context=self._context.result(),
            since=since,
            until=until,
            turn_ids=turn_ids,
            settings=self._settings,
        )

    def _scope(self, plan: Query) -> Evidence:
        """Turn the period into times, and into turn ids where it counts turns."""
        period = plan.period
        until, bound = period.until or self._now + _CLOCK_SKEW, self.look_ahead(period)
        first = self._whole_log["first"] if self._whole_log else self._first(period)
        floor = bound.result()
        found = Evidence(plan=plan, first=first, expired_before=self._context.result().expired_before)
        if first is None or until <= first:
            return found
        wanted = max(period.since or EPOCH, first - _CLOCK_SKEW)
        since = max(wanted, floor).astimezone(UTC)
        if not (period.turn_id or period.last_turns):
            found.since, found.until, found.capped = since, until, since > max(wanted, first)
        elif turns := (
            self._reader(EPOCH, END_OF_TIME, [period.turn_id]).newest(1)
            if period.turn_id
            else self._last_turns(self._reader(since, until), period)
        ):
            found.since, found.until = min(turn.time for turn in turns), max(turn.ended for turn in turns) + _TICK
            found.turn_ids = [turn.turn_id for turn in turns]
        return found

    def _first(self, period: Period) -> datetime | None:
        """Return the time of the pair's first record, or of any that lies before *period*."""
        found = period.since and self._query("search/first_record", before=period.since)
        return next((row["time"] for row in found or self._query("search/first_record")), None)

    def _floor(self, period: Period) -> datetime:
        """Return how far back the bounds let a search look. With no dates, it keeps to the pair's newest turns."""
        until = period.until or self._now + _CLOCK_SKEW
        newest_only = period.last_turns or not (period.since or period.until or period.whole_log)
        if period.turn_id or (not newest_only and period.since and until - period.since <= bounds.MAX_PERIOD):
            return EPOCH
        [reach] = self._query("turns/reach", until=until, limit=bounds.MAX_UNDATED_ROWS)
        floor: datetime = min(until, reach["last"] or until) - bounds.MAX_PERIOD
        return max(floor, midnight((reach["since"] or floor).astimezone(self._zone))) if newest_only else floor

    def _last_turns(self, reader: TurnReader, period: Period) -> list[StoredTurn]:
        """Return the newest conversation turns, without the one that asks.

        Where the pair has no conversation, such as with the cases of a contract, its other turns serve.
        """
        wanted = min(period.last_turns, bounds.MAX_TURNS)
        end = period.skipped_turns + wanted

        def newest(conversation: bool, is_open: bool | None) -> list[StoredTurn]:
            turns = reader.newest_where(
                lambda turn: (
                    bool(turn.facts.status_ranks) and turn.conversation == conversation and is_open in (None, turn.open)
                ),
                end + 1,
            )
            return [turn for turn in turns if turn.turn_id != self._running]

        for conversation in (True, False):
            # "The last turn" is a finished one, if there is any.
            turns = newest(conversation, False if wanted == 1 else None)
            if wanted == 1 and len(turns) < end:
                turns += newest(conversation, True)
            if turns:
                break
        return turns[period.skipped_turns : end]

    def _tally(self, reader: TurnReader, plan: Query) -> Tally:
        return tally(plan, search_groups(reader, plan, self._running, self._zone))

    def _refs_to_show(self, found: Evidence, reader: TurnReader) -> list[RowRef]:
        ask, counted = found.plan.ask, found.tally
        if not ((newest := counted.newest) and counted.oldest):
            return []
        if ask in (Ask.MOST, Ask.LEAST, Ask.NEVER) and counted.examples:
            ranked = [counted.examples[pick] for pick, _ in counted.counts.most_common()]
            return list(dict.fromkeys(ranked[::-1] if ask is Ask.LEAST else ranked))[: bounds.MAX_ROWS]
        if ask is Ask.WHY and _wants_the_chain(found):
            found.chain_of = newest[0].turn_id
            rows = reader.query("search/chain", turn_id=found.chain_of)
            # A turn that only has log entries shows those that hold a choice.
            rows = [row for row in rows if row["kind"] == "decision"] or rows
            counted.total_rows = len(rows)
            refs = sorted(RowRef(row["time_us"], str(row["span_id"]), found.chain_of) for row in rows)
            return refs[-bounds.MAX_CHAIN_ROWS :]
        return {Ask.LATEST: newest[:1], Ask.FIRST: [counted.oldest], Ask.COURSE: newest[::-1]}.get(ask, newest)

    def _rows(self, refs: list[RowRef], plan: Query) -> list[Row]:
        wanted = [(EPOCH + ref.time_us * _TICK, int(ref.span_id)) for ref in refs]
        around = ""
        if words := plan.subject.words:
            around = f"(?is)(.{{0,60}}(?:{pattern_for(words[0], plan.language)}).{{0,60}})"
        rows = self._query(
            "search/rows",
            times=[moment for moment, _ in wanted],
            span_ids=[span_id for _, span_id in wanted],
            around=around,
            chars=bounds.MAX_REASON_CHARS,
        )
        found = {(row["time"], row["span_id"]): row for row in rows}
        return [_presentable(found[place]) for place in wanted if place in found]


def _wants_the_chain(found: Evidence) -> bool:
    """A value without a reason of its own can only be explained by the decisions around it."""
    subject = found.plan.subject
    if subject.picks:
        return not found.tally.explained_rows and subject.side is Side.AGENT
    return not (subject.names_a_decision or subject.words)


def _presentable(stored: Row) -> Row:
    row = dict(stored)
    kind, step, reason = row.pop("kind"), row.pop("step"), row["reason"]
    if len(reason) > bounds.MAX_REASON_CHARS:
        reason = reason[: bounds.MAX_REASON_CHARS - 1] + "…"
    return row | {
        "node": row["node"] or (kind if kind in ("run", "turn") else ""),
        "outcome": row["outcome"] or None,
        "choice": row["choice"] | ({TOOL: step} if kind == "tool" and step else {}),
        "reason": reason or None,
        "excerpt": row["excerpt"] or None,
        "span_id": f"{row['span_id']:016x}",
    }
