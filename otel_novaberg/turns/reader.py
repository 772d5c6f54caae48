"""Fetches a pair's turns with plain statements, and has them judged.

A read over many turns lets ClickHouse group those with equal facts, so Python judges one turn for each group.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from functools import lru_cache
from operator import attrgetter
from typing import Any, Self

import msgspec

from otel_novaberg.actions.subjects import subject_key
from otel_novaberg.model.record import Pair, readable_by
from otel_novaberg.query.compiler import Compiler, Level, Selection
from otel_novaberg.query.conditions import Condition
from otel_novaberg.query.context import LogContext, Needs
from otel_novaberg.query.names import Names
from otel_novaberg.query.periods import Period
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.statements import Fragment, fragment
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.times import END_OF_TIME, EPOCH
from otel_novaberg.turns.judge import Choice, Facts, JudgedTurn, StoredProfile, judge

# How far outside a period a turn's failures and ids are looked for.
MARGIN = timedelta(days=1)
# A turn has a row of turn_facts for each hour that it touches, and one for its turn_roh. Background jobs have rows too.
_ROWS_A_TURN = 5
_TURNS_AT_ONCE = 1000
_MAX_DIGESTS = 5000

_Nodes = tuple[Mapping[str, int], Sequence[str]]  # a turn's status ranks, and the conditions that it meets
_NO_NODES: _Nodes = ({}, ())
# A digest is made from what it stands for, so an entry never goes stale. A pipeline has few of them.
_nodes_by_digest: dict[int, _Nodes] = {}


@dataclass(frozen=True, kw_only=True)
class StoreState:
    """The state of the store that a verdict depends on."""

    now: datetime
    expired_before: datetime
    profiles: Mapping[str, StoredProfile]  # by fingerprint, as they were stored
    last_profile: str

    @classmethod
    def read(cls, store: Store, settings: QuerySettings = NO_SETTINGS) -> Self:
        [row] = store.query("query/state", settings=settings)
        profiles = {fingerprint: _parsed(payload) for fingerprint, payload in row.pop("profiles")}
        return cls(**row, profiles=profiles or {"": StoredProfile()})

    def profile(self, fingerprint: str) -> StoredProfile:
        """Return the profile that a turn was recorded under, or else the one used last."""
        return self.profiles.get(fingerprint) or self.profiles[self.last_profile]


@dataclass(frozen=True)
class StoredTurn:
    turn_id: str
    time: datetime
    ended: datetime
    labels: Mapping[str, str]
    verdict: JudgedTurn
    pair: Pair
    facts_id: int = 0

    def summary(self, *, has_crashed: bool) -> Row:
        """Return what every display says of the turn. After a crash, its last missing nodes were `not_reached`."""
        not_reached = self.verdict.missing_at_the_end if has_crashed else []
        return {
            "turn_id": self.turn_id,
            **self.pair._asdict(),
            **{name: getattr(self, name) for name in ("time", "ended", "labels")},
            **{name: getattr(self.verdict, name) for name in ("path", "open", "expired", "missing")},
            "not_reached": not_reached,
            "reached_but_missing": [node for node in self.verdict.missing if node not in not_reached],
        }


@dataclass(frozen=True, kw_only=True)
class TurnGroup:
    """The turns of a period that share their facts, and so their verdict."""

    verdict: JudgedTurn
    facts_id: int
    by_day: Mapping[date, int]
    newest: datetime
    newest_turns: Sequence[StoredTurn]

    @property
    def turns(self) -> int:
        return sum(self.by_day.values())


@dataclass(frozen=True, kw_only=True)
class TurnReader:
    """The turns of one pair that began in one period. Every statement gets the pair from here.

    With None as its pair, it reads all users. That is for the operator alone.
    """

    store: Store
    pair: Pair | None
    state: StoreState
    since: datetime = EPOCH
    until: datetime = END_OF_TIME
    turn_ids: Sequence[str] = ()  # none stands for all
    conversation_id: str = ""
    zone: str = "UTC"  # whose days are counted
    filter: Fragment | None = None  # the statement for the turns to keep, as `where` makes it
    conditions: Sequence[Condition] = ()  # those of the filter, with each name as the log spells it
    shortcuts: Collection[str] = ()  # the flags of `panels/pairs.sql` that hold
    settings: QuerySettings

    @classmethod
    def open(cls, store: Store, pair: Pair | None, *, settings: QuerySettings = NO_SETTINGS, **period: Any) -> Self:
        return cls(store=store, pair=pair, state=StoreState.read(store, settings), settings=settings, **period)

    @property
    def scope(self) -> Row:
        """The pair, and the period with the margin that keeps its turns whole."""
        return readable_by(self.pair) | {
            "since": max(self.since - MARGIN, EPOCH),
            "until": min(self.until + MARGIN, END_OF_TIME),
        }

    def compiler(self, conditions: Sequence[Condition]) -> tuple[Compiler, Names]:
        """Return the compiler for this pair and period, and the names to hold *conditions* against."""
        since, until = self.since if self.since > EPOCH else None, self.until if self.until < END_OF_TIME else None
        selection = Selection(pair=self.pair, period=Period(since=since, until=until))
        if not conditions:
            return Compiler(selection, {}), Names()
        context = LogContext.read(self.store, self.pair, Needs.of(conditions), self.settings)
        return Compiler(selection, context.profiles), context.names()

    def where(self, conditions: Sequence[Condition], failure: tuple[str, str] | None = None) -> Self:
        """Return the reader of the turns that meet *conditions*, and have a *failure* of this name and cause."""
        if not (conditions or failure):
            return self
        compiler, names = self.compiler(conditions)
        verdict = compiler.verdict(conditions := list(map(names.resolved, conditions)))
        if failure:
            level = fragment("query/failure_level", "failure", **self.scope, name=failure[0], cause=failure[1])
            number = compiler.add_level(level)
            verdict = Fragment(f"{verdict.sql} * (levels[{number + 1}] = {Level.MET})", {})
        parameters = compiler.parameters() | ({"with_calls": True} if failure else {})
        matching = fragment("query/matching_turns", "filter", verdict=verdict, **parameters)
        return replace(self, filter=matching, conditions=conditions)

    def marked(self, *, subject: str = "", fate: str = "") -> Self:
        """Return the reader of those turns that are about a *subject*, or else have a reply `held` or `flagged`."""
        if not (subject or fate):
            return self
        marks = {"subject": subject_key(subject), "fate": fate, "filter": self.filter}
        return replace(self, filter=fragment("turns/marked", "marked", **readable_by(self.pair), **marks))

    def query(self, name: str, /, **parameters: object) -> list[Row]:
        """Run a named statement with the pair, the period and all else that `turns/merged.sql` needs."""
        shared = readable_by(self.pair) | {
            **dict.fromkeys(self.shortcuts, True),
            "conversation_id": self.conversation_id,
            "filter": self.filter,
            "zone": self.zone,
            "since": self.since,
            "until": self.until,
            "is_dated": (self.since, self.until) != (EPOCH, END_OF_TIME),
            "turn_ids": list(self.turn_ids),
            "now": self.state.now,
            "expired_before": self.state.expired_before,
            "timeout": max(profile.turn_timeout_seconds for profile in self.state.profiles.values()),
        }
        return self.store.query(name, settings=self.settings, **shared | parameters)

    def judged(self, name: str, /, **parameters: object) -> list[tuple[JudgedTurn, Row]]:
        """Run a statement that gives `facts` and the id of an `example` turn, and return each row with its verdict."""
        rows = self.query(name, **parameters)
        nodes = self._nodes({row["facts"][0]: row["example"] for row in rows})
        verdicts: dict[tuple[Any, ...], JudgedTurn] = {}
        for facts in {tuple(row["facts"]) for row in rows}:
            digest, fingerprint, quiet_seconds, past_retention, paired = facts
            known = Facts(bool(paired), fingerprint, *nodes[digest], quiet_seconds, bool(past_retention))
            verdicts[facts] = judge(known, self.state.profile(fingerprint))
        return [(verdicts[tuple(row["facts"])], row) for row in rows]

    def turns(self, name: str, /, **parameters: object) -> list[tuple[StoredTurn, Row]]:
        """Like `judged`, for a statement with a row for each turn."""
        found = []
        for verdict, row in self.judged(name, **parameters, with_labels=True):
            pair = self.owner_of(row)
            turn = StoredTurn(row["turn_id"], row["time"], row["ended"], row["labels"], verdict, pair, row["facts_id"])
            found.append((turn, row))
        return found

    def groups(self, listed: int = 0) -> list[TurnGroup]:
        """Return all turns of the period in groups, counted by day, each with its *listed* newest."""
        moment, rows = datetime.fromisoformat, self.judged("turns/groups", listed=listed, with_labels=listed)
        return [
            TurnGroup(
                verdict=verdict,
                facts_id=row["facts_id"],
                by_day={date.fromisoformat(day): turns for day, turns in zip(*row["by_day"], strict=True)},
                newest=row["newest"],
                newest_turns=[
                    StoredTurn(turn_id, moment(began), moment(ended), labels, verdict, self.pair or Pair(*ids))
                    for began, turn_id, ended, labels, *ids in row.get("newest_turns", ())
                ],
            )
            for verdict, row in rows
        ]

    def newest(self, limit: int, *, offset: int = 0, skipped: Collection[int] = ()) -> list[StoredTurn]:
        """Return turns newest first, without those whose `facts_id` is *skipped*."""
        return [turn for turn, _ in self.turns("turns/newest", limit=limit, offset=offset, skipped=list(skipped))]

    def newest_conversations(self, limit: int) -> list[StoredTurn]:
        """Return the newest conversation turns. A second read skips the facts that the first has refused."""
        skipped: set[int] = set()
        while True:
            found = self.newest(2 * limit, skipped=skipped)
            kept = [turn for turn in found if turn.verdict.conversation]
            if len(kept) >= limit or len(found) < 2 * limit:
                return kept[:limit]
            skipped |= {turn.facts_id for turn in found if not turn.verdict.conversation}

    def choices(self, turns: Sequence[StoredTurn], keys: Collection[str] = ()) -> Iterator[list[Choice]]:
        """Yield what each of *turns* chose, in order of time. No *keys* stands for all."""
        for start in range(0, len(turns), _TURNS_AT_ONCE):
            batch = turns[start : start + _TURNS_AT_ONCE]
            # A row that was delivered twice has its choices here twice, so each turn's are kept as a dict's keys.
            found: dict[tuple[Pair, str], dict[Choice, None]] = {(turn.pair, turn.turn_id): {} for turn in batch}
            period = {"since": min(turn.time for turn in batch), "until": max(turn.ended for turn in batch)}
            for row in self.query("turns/choices", **period, turn_ids=[each for _, each in found], keys=list(keys)):
                if (key := (self.owner_of(row), row["turn_id"])) in found:
                    found[key] |= dict.fromkeys(map(Choice._make, row["choices"]))
            yield from (sorted(choices, key=attrgetter("time_us")) for choices in found.values())

    def owner_of(self, row: Row) -> Pair:
        return self.pair or Pair(row["user_id"], row["character_id"])

    def _nodes(self, examples: Mapping[int, str]) -> dict[int, _Nodes]:
        """Return what each digest stands for. One that this process has not met yet is read from its example turn."""
        found = {digest: nodes for digest in examples if (nodes := _nodes_by_digest.get(digest))}
        if unmet := {digest: turn_id for digest, turn_id in examples.items() if digest and digest not in found}:
            if len(_nodes_by_digest) > _MAX_DIGESTS:
                _nodes_by_digest.clear()
            by_turn = {}
            for row in self.query("turns/nodes", turn_ids=list(unmet.values()), with_nodes=True, filter=None):
                # The example may have got new rows meanwhile, so only its present digest is kept for later.
                nodes = found[row["digest"]] = _nodes_by_digest[row["digest"]] = row["ranks"], row["conditions_met"]
                by_turn[row["turn_id"]] = nodes
            found = {digest: by_turn.get(turn_id, _NO_NODES) for digest, turn_id in unmet.items()} | found
        return dict.fromkeys(examples, _NO_NODES) | found


def last_conversations(
    store: Store, pair: Pair | None, limit: int, *, until: datetime = END_OF_TIME, settings: QuerySettings = NO_SETTINGS
) -> tuple[TurnReader, list[StoredTurn]]:
    """Return a pair's last conversation turns before *until*, newest first, and the reader for their choices.

    The pair's newest rows say how far back to look. The whole log is read only where background jobs fill those.
    """
    rows = _ROWS_A_TURN * limit
    opening = in_background(lambda: TurnReader.open(store, pair, until=until, settings=settings))
    [reach] = store.query("turns/reach", settings=settings, **readable_by(pair), until=until, limit=rows)
    reader = opening.result()
    for since in (reach["since"], EPOCH) if reach["rows"] == rows else (EPOCH,):
        turns = replace(reader, since=since).newest_conversations(limit)
        if len(turns) == limit:
            break
    return reader, turns


@lru_cache(maxsize=64)
def _parsed(payload: str) -> StoredProfile:
    return msgspec.json.decode(payload, type=StoredProfile)
