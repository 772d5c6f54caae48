"""Visits the spans that are due, and notes in the tree which rows they have now."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b

import msgspec

from otel_novaberg.model.record import Pair
from otel_novaberg.store.erasures import pair_hash
from otel_novaberg.store.removal import RowKey, identity_of
from otel_novaberg.traces.duplicates import find_duplicates
from otel_novaberg.traces.rows import Row, SpanVisit
from otel_novaberg.traces.span import WORK, Span
from otel_novaberg.traces.tree import ARRIVED, KEEP_WORK_SECONDS, Entry, SpanTree, SpanUpdate, StoredRow

# Replacing a row costs the store far more than adding one. So a span with a user waits this long for its agent.
WAIT_FOR_AGENT_SECONDS = 30
# A late span has its whole turn summed up again at once if the turn is this small, and else once the turn is quiet.
SMALL_TURN_SPANS = 1000
QUIET_SECONDS = 60

Erasures = Callable[[int], Mapping[str, int]]  # from a time to each pair that was erased since: its hash, and when


@dataclass(slots=True)
class _Open:
    """A span that the walk has entered, with what lies at or below it."""

    entry: Entry
    visit: SpanVisit
    is_whole: bool
    users: set[str] = field(default_factory=set)  # of work that stays; "" stands for nobody
    erased: dict[Pair, int] = field(default_factory=dict)  # of work that is erased: up to when


class Walk:
    """One pass over the spans that are due. With *release*, no row waits for its owner any longer.

    *erasing* is a user's last pair, which is being erased. That user also goes from spans with no work below them.
    """

    def __init__(
        self, tree: SpanTree, erasures: Erasures, now: int, *, release: bool, erasing: Pair | None = None
    ) -> None:
        self.erased_spans = 0
        self._tree, self._find_erasures, self._now = tree, erasures, now
        self._release, self._erasing = release, erasing
        self._erasures: Mapping[str, int] = {}
        self._changes: list[SpanUpdate] = []
        self._outdated: list[RowKey] = []

    def run(self) -> None:
        with self._tree.transaction():
            if self._release:
                self._tree.release_held(self._now)
            while entries := self._tree.due_with_ancestors(self._now):
                self._visit(self._starts(entries))

    def _starts(self, entries: list[Entry]) -> dict[int, SpanVisit | None]:
        """Return the spans to walk down from, each with the visit of its parent.

        That is the outermost span that is due, or the outermost one of its turn that has ended, as that sums up those
        below it. So while a turn runs, each of its spans is visited alone, however many came before.
        """
        by_id = {(entry.span.trace_id, entry.span.span_id): entry for entry in entries}
        visits: dict[int, SpanVisit] = {}
        parents: dict[int, Entry | None] = {}
        for entry in entries:
            line: dict[int, Entry] = {}
            above: Entry | None = entry
            while above and above.number not in visits and above.number not in line:
                line[above.number], above = above, by_id.get((above.span.trace_id, above.span.parent_id))
            above = above if above and above.number in visits else None  # else the parents form a circle
            for each in reversed(line.values()):
                visits[each.number] = SpanVisit(each.span, visits[above.number] if above else None)
                parents[each.number], above = above, each
        by_number = {entry.number: entry for entry in entries}
        due = {entry.number for entry in entries if entry.due is not None and entry.due <= self._now}
        in_turn: set[int] = set()  # the spans above a due one, up to the one that keeps its turn's requests
        for number in due:
            while not visits[number].keeps_requests and (parent := parents[number]) and parent.number not in in_turn:
                in_turn.add(number := parent.number)
        ended = [number for number in in_turn - due if by_number[number].span.end_ns is not None]
        wanted = due | (set(ended) - self._tree.larger_than(SMALL_TURN_SPANS, ended))
        starts: dict[int, SpanVisit | None] = {}
        covered: set[int] = set()
        passed: list[tuple[int, int | None]] = []
        for number, visit in visits.items():  # each comes after its parent
            if (parent := parents[number]) and parent.number in covered:
                covered.add(number)
            elif number in wanted:
                covered.add(number)
                starts[number] = visit.parent
            else:
                is_to_sum_up = number in in_turn and (visit.keeps_requests or number in ended)
                passed.append((number, self._when_quiet(visit.span) if is_to_sum_up else None))
        self._tree.keep(passed, self._now + KEEP_WORK_SECONDS)
        return starts

    def _when_quiet(self, span: Span) -> int:
        """Return when to sum up the spans below *span*. If it is still running by then, its process may be dead."""
        return self._now + (max(span.timeout_seconds, 1) if span.end_ns is None else QUIET_SECONDS)

    def _visit(self, starts: dict[int, SpanVisit | None]) -> None:
        self._erasures = self._find_erasures(self._tree.begin_walk(list(starts)))
        found = find_duplicates(self._tree.walk()) if self._tree.walk_has_several_instrumentations() else {}
        duplicates = {entry.number for entry in found.values()}
        path: list[_Open] = []
        for page in self._tree.walk():
            for entry in page:
                while len(path) > entry.depth:
                    self._leave(path)
                is_quiet = entry.due is not None and ARRIVED < entry.due <= self._now
                is_whole = entry.span.end_ns is not None or is_quiet
                parent = path[-1].visit if path else starts[entry.number]
                visit = SpanVisit(entry.span, parent, is_whole=is_whole)
                visit.is_duplicate = entry.number in duplicates
                if entry.number in found:
                    visit.add(found[entry.number].span.row)
                path.append(_Open(entry, visit, is_whole))
            self._save()
        while path:
            self._leave(path)
        self._save()

    def _save(self) -> None:
        self._tree.apply(self._changes, self._outdated)
        self._changes, self._outdated = [], []

    def _leave(self, path: list[_Open]) -> None:
        here = path.pop()
        entry, visit, span = here.entry, here.visit, here.entry.span
        due, is_held, is_erased, owner = None, False, False, None
        if span.role in WORK:
            owner = visit.pair and pair_hash(visit.pair)
            is_erased = self._note_if_erased(here, owner)
            if not is_erased:
                here.users.add(visit.pair.user_id if visit.pair else "")
                due = self._held_until(entry, visit)
            is_held = due is not None
        visit.has_rows = not (is_held or is_erased)
        if visit.keeps_requests and here.users and not here.is_whole:
            due = self._when_quiet(span)
        rows = visit.leave()
        stored = list(map(_as_stored, rows))
        digests = {row.digest for row in stored}
        self._outdated += [row.key for row in entry.stored if row.digest not in digests]
        has_changed = stored != entry.stored
        # A span that comes again is sent again, so that it fills a store which has lost its rows.
        is_to_send = has_changed or entry.due == ARRIVED
        self._changes.append(
            SpanUpdate(
                number=entry.number,
                expires=self._now + KEEP_WORK_SECONDS if here.users or here.erased else 0,
                due=due,
                is_held=is_held,
                owner=None if is_erased else owner,
                stored=stored,
                unsent=msgspec.json.Encoder().encode_lines(rows).decode() if is_to_send else None,
                is_update=bool((has_changed and entry.stored) or entry.has_unsent_update),
                body=self._without_erased(here, is_erased),
            )
        )
        if path:
            path[-1].users |= here.users
            path[-1].erased |= here.erased

    def _held_until(self, entry: Entry, visit: SpanVisit) -> int | None:
        """Return how long the rows of a span wait for the spans above it, or None if they are stored now."""
        span = entry.span
        if self._release or entry.stored or visit.owner.is_known or span.end_ns is None:
            return None
        seconds = min(span.timeout_seconds, WAIT_FOR_AGENT_SECONDS) if visit.owner.user else span.timeout_seconds
        return entry.arrived + seconds if entry.arrived + seconds > self._now else None

    def _note_if_erased(self, here: _Open, owner: str | None) -> bool:
        span, visit = here.entry.span, here.visit
        character = visit.pair.character_id if visit.pair else visit.owner.character or span.default_character
        until_ns = max(self._erasures.get(owner or "", 0), visit.owner.erased.get(character, 0))
        if span.start_ns > until_ns:
            return span.end_ns is not None and not span.row
        self.erased_spans += bool(span.row)
        here.erased[visit.pair or Pair("", character)] = until_ns
        return True

    def _without_erased(self, here: _Open, is_erased: bool) -> Span | None:
        """Return the span without what belongs to an erased pair, or None if it holds nothing of one.

        Its place in the tree stays, with a mark, so that a late span below it is known to be erased too.
        """
        span, erased = here.entry.span, here.erased
        user = span.given.pair[0] if span.given and span.given.pair else span.user
        named = user or span.conversation
        if self._erasing and self._erasing.user_id in (named, here.visit.owner.user) and span.role not in WORK:
            erased = {self._erasing: time.time_ns()} | erased
        if is_erased:
            span = msgspec.structs.replace(span, row={}, name="", call_id="", asked_for=[], chose=[], verdicts=[])
        mark = {pair.character_id: until for pair, until in erased.items() if pair.user_id == named != ""}
        # Without its user, the span would let one who is named further up show through.
        is_needed = (user in here.users or not mark) if user else bool(here.users)
        if not erased or is_needed:
            return span if is_erased else None
        return msgspec.structs.replace(span, user="", conversation="", given=None, row={}, erased=span.erased | mark)


def _as_stored(row: Row) -> StoredRow:
    """Return a row's key and digest. The digest omits `call_id`, since for that the store keeps the newer row."""
    rest = {name: value for name, value in row.items() if name != "call_id"} if "call_id" in row else row
    digest = blake2b(msgspec.json.encode(rest), digest_size=8).hexdigest()
    owner = pair_hash(Pair(row.get("user_id", ""), row.get("character_id", "")))
    return StoredRow(
        RowKey(identity_of(row["trace_id"], row["span_id"], owner), row["time_ns"]), digest, row.get("call_id", "")
    )
