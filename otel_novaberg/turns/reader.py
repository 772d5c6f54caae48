"""Fetches a pair's turns with plain statements, and has them judged.

A read over many turns lets ClickHouse group those with equal facts, so Python judges one turn for each group.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, Self

import msgspec

from otel_novaberg.model.record import Pair
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.judge import Choice, Facts, StoredProfile, Turn, judge

# Rows this far outside a period are read too, which keeps the turns at its edges whole. The views do the same.
_MARGIN = timedelta(days=1)
# A turn has a row of turn_facts for each hour that it touches, and one for its turn_roh. Background jobs have rows too.
_ROWS_A_TURN = 5
_TURNS_AT_ONCE = 1000


@dataclass(frozen=True, kw_only=True)
class Context:
    """The state of the store that a verdict depends on."""

    now: datetime
    expired_before: datetime
    profiles: Mapping[str, StoredProfile]  # by fingerprint, the one used last first

    @classmethod
    def read(cls, store: Store, settings: QuerySettings = NO_SETTINGS) -> Self:
        [row] = store.query("turns/context", settings=settings)
        profiles = {fingerprint: _parsed(payload) for _, fingerprint, payload in sorted(row["profiles"], reverse=True)}
        return cls(now=row["now"], expired_before=row["expired_before"], profiles=profiles or {"": StoredProfile()})

    def profile(self, fingerprint: str) -> StoredProfile:
        """Return the profile that a turn was recorded under, or else the one used last."""
        return self.profiles.get(fingerprint) or next(iter(self.profiles.values()))


@dataclass(frozen=True, kw_only=True)
class TurnGroup:
    """The turns of a period that share their facts, and so their verdict."""

    verdict: Turn
    facts_id: int
    by_day: Mapping[date, int]
    newest: datetime

    @property
    def turns(self) -> int:
        return sum(self.by_day.values())


@dataclass(frozen=True, kw_only=True)
class StoredTurn:
    turn_id: str
    time: datetime
    ended: datetime
    labels: Mapping[str, str]
    verdict: Turn
    facts_id: int


@dataclass(frozen=True, kw_only=True)
class TurnReader:
    """The turns of one pair that began in one period. Every statement gets the pair from here."""

    store: Store
    pair: Pair
    context: Context
    since: datetime = EPOCH
    until: datetime = END_OF_TIME
    turn_ids: Sequence[str] = ()  # none stands for all
    settings: QuerySettings

    @classmethod
    def open(cls, store: Store, pair: Pair, *, settings: QuerySettings = NO_SETTINGS, **period: Any) -> Self:
        return cls(store=store, pair=pair, context=Context.read(store, settings), settings=settings, **period)

    def query(self, name: str, /, **parameters: object) -> list[Row]:
        """Run a named statement with the pair, the period and all else that `turns/merged.sql` needs."""
        shared = self.pair._asdict() | {
            "since": self.since,
            "until": self.until,
            "first_hour": self.since - _MARGIN,
            "last_hour": self.until + _MARGIN,
            "turn_ids": list(self.turn_ids),
            "now": self.context.now,
            "expired_before": self.context.expired_before,
            "timeout": max(profile.turn_timeout_seconds for profile in self.context.profiles.values()),
        }
        return self.store.query(name, settings=self.settings, **shared | parameters)

    def verdict(self, row: Row) -> Turn:
        """Judge the column `facts` of a row."""
        *fields, past_retention = row["facts"]
        facts = Facts._make((bool(self.pair.user_id), *fields, bool(past_retention)))
        return judge(facts, self.context.profile(facts.fingerprint))

    def stored_turn(self, row: Row) -> StoredTurn:
        fields = {name: row[name] for name in ("turn_id", "time", "ended", "labels", "facts_id")}
        return StoredTurn(**fields, verdict=self.verdict(row))

    def groups(self, zone: str = "UTC") -> list[TurnGroup]:
        """Return all turns of the period in groups, counted by the days of *zone*."""
        return [
            TurnGroup(
                verdict=self.verdict(row),
                facts_id=row["facts_id"],
                by_day={date.fromisoformat(day): turns for day, turns in zip(*row["by_day"], strict=True)},
                newest=row["newest"],
            )
            for row in self.query("turns/groups", zone=zone)
        ]

    def newest(self, limit: int, *, offset: int = 0, skipped: Collection[int] = ()) -> list[StoredTurn]:
        """Return turns newest first, without those whose `facts_id` is *skipped*."""
        rows = self.query("turns/newest", limit=limit, offset=offset, skipped=list(skipped), with_labels=True)
        return [self.stored_turn(row) for row in rows]

    def newest_where(self, wanted: Callable[[Turn], bool], limit: int) -> list[StoredTurn]:
        """Return the newest turns with a *wanted* verdict. A second read skips the facts that the first has refused."""
        skipped: set[int] = set()
        while True:
            found = self.newest(2 * limit, skipped=skipped)
            kept = [turn for turn in found if wanted(turn.verdict)]
            if len(kept) >= limit or len(found) < 2 * limit:
                return kept[:limit]
            skipped |= {turn.facts_id for turn in found if not wanted(turn.verdict)}

    def choices(self, turns: Sequence[StoredTurn], keys: Collection[str] = ()) -> Iterator[list[Choice]]:
        """Yield what each of *turns* chose, in order of time. No *keys* stands for all."""
        for start in range(0, len(turns), _TURNS_AT_ONCE):
            batch = turns[start : start + _TURNS_AT_ONCE]
            # A row that was delivered twice has its choices here twice, so each turn's are kept as a dict's keys.
            found: dict[str, dict[Choice, None]] = {turn.turn_id: {} for turn in batch}
            period = {"since": min(turn.time for turn in batch), "until": max(turn.ended for turn in batch)}
            for row in self.query("turns/choices", **period, turn_ids=list(found), keys=list(keys)):
                found[row["turn_id"]] |= dict.fromkeys(map(Choice._make, row["choices"]))
            yield from (sorted(choices, key=lambda choice: choice.time_us) for choices in found.values())


def last_conversations(
    store: Store, pair: Pair, limit: int, *, until: datetime = END_OF_TIME, settings: QuerySettings = NO_SETTINGS
) -> tuple[TurnReader, list[StoredTurn]]:
    """Return a pair's last conversation turns before *until*, newest first, and the reader for their choices.

    The pair's newest rows say how far back to look. The whole log is read only where background jobs fill those.
    """
    rows = _ROWS_A_TURN * limit
    opening = in_background(lambda: TurnReader.open(store, pair, until=until, settings=settings))
    [reach] = store.query("turns/reach", settings=settings, **pair._asdict(), until=until, limit=rows)
    reader = opening.result()
    for since in (reach["since"], EPOCH) if reach["rows"] == rows else (EPOCH,):
        turns = replace(reader, since=since).newest_where(lambda turn: turn.conversation, limit)
        if len(turns) == limit:
            break
    return reader, turns


@lru_cache(maxsize=64)
def _parsed(payload: str) -> StoredProfile:
    return msgspec.json.decode(payload, type=StoredProfile)
