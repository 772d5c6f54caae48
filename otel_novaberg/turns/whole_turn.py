"""One turn with its spans, calls and scores, as the command line and the page show it."""

from dataclasses import dataclass, replace
from datetime import timedelta

from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.record import TOKEN_COUNTS, CallStatus, Kind, Outcome, Pair
from otel_novaberg.store.connection import NO_SETTINGS, QuerySettings, Row
from otel_novaberg.store.store import Store
from otel_novaberg.support.parallel import in_background
from otel_novaberg.support.prices import cost_usd
from otel_novaberg.turns.judge import Facts, judge
from otel_novaberg.turns.reader import StoredTurn, StoreState, TurnReader
from otel_novaberg.turns.reply_checks import reply_checks

_NEIGHBOURHOOD = timedelta(days=31)
_INTERNAL = ("span_id", "parent_span_id", "call_id", "call_status", "timed_out", "conversation_id")
_OF_CALLS = ("evidence", "about", "provider", "cached_tokens", "cache_write_tokens")


class NoSuchTurn(NovabergError):
    pass


@dataclass(frozen=True, kw_only=True)
class WholeTurn:
    """One turn with all its spans."""

    reader: TurnReader
    turn: StoredTurn
    spans: list[Row]

    @property
    def conversation_id(self) -> str:
        return str(max((span["conversation_id"] for span in self.spans), default=""))

    def summary(self) -> Row:
        return self.turn.summary(has_crashed=bool(self.error())) | {"conversation_id": self.conversation_id or None}

    def calls(self, kind: Kind) -> list[Row]:
        return [call_of(span) for span in self.spans if span["kind"] == kind]

    def scores(self) -> list[Row]:
        """Return the turn's own scores, and those of its conversation."""
        whose = {"turn_id": self.turn.turn_id, "conversation": self.conversation_id}
        since, is_below_a_root = self.turn.time - timedelta(days=1), self.turn.turn_id[32:33] == "-"
        return self.reader.query("turns/own_scores", **whose, since=since, ids_are_plain=not is_below_a_root)

    def error(self) -> str | None:
        """Return the error that ended a run of the turn, or the turn itself."""
        crashed = (
            span for span in self.spans if span["kind"] in (Kind.RUN, Kind.TURN) and span["outcome"] == Outcome.FAILED
        )
        return next((span["reason"] or span["error_type"] or "unknown" for span in crashed), None)

    def report(self) -> Row:
        """Return the turn with its calls and scores. Its records are its decisions, entries and failed tool calls."""
        records = [
            {name: value for name, value in span.items() if name not in _INTERNAL + _OF_CALLS}
            for span in self.spans
            if span["kind"] in ("decision", "log") or (span["kind"], span["outcome"]) == ("tool", "failed")
        ]
        calls = {"tool_calls": self.calls(Kind.TOOL), "model_calls": self.calls(Kind.MODEL)}
        rest = {"reply_checks": reply_checks(self.spans), "scores": self.scores(), "error": self.error()}
        return self.summary() | {"records": records, **calls, **rest}

    def neighbours(self) -> tuple[str, str]:
        """Return the ids of the turns before and after it, within a month. Background jobs neighbour each other."""
        turn = self.turn
        reader = replace(self.reader, since=turn.time - _NEIGHBOURHOOD, until=turn.time + _NEIGHBOURHOOD)
        rows = reader.judged("turns/neighbours", time=turn.time, turn_id=turn.turn_id)
        alike = [row for verdict, row in rows if verdict.conversation == turn.verdict.conversation]
        earlier, later = ([row[side] for row in alike if row[side][1]] for side in ("earlier", "later"))
        return max(earlier)[1] if earlier else "", min(later)[1] if later else ""


def owners(store: Store, turn_id: str, settings: QuerySettings = NO_SETTINGS) -> dict[Pair, Row]:
    """Return the pairs that have spans with this turn id, each with the time of its `first` and `last`."""
    rows = store.query("turns/owners", settings=settings, turn_id=turn_id)
    return {Pair(row["user_id"], row["character_id"]): row for row in rows}


def whole_turn(
    store: Store,
    turn_id: str,
    pair: Pair | None,
    settings: QuerySettings = NO_SETTINGS,
    known: StoreState | None = None,
) -> WholeTurn:
    """Return a turn with its spans. Without a *pair*, the id must belong to just one."""
    state = in_background(lambda: known or StoreState.read(store, settings))
    found = owners(store, turn_id, settings)
    paired = [owner for owner in found if owner.user_id]
    if not (chosen := [owner for owner in found if owner == pair] if pair else paired or list(found)):
        raise NoSuchTurn(f"There is no turn {turn_id!r}{' for this pair' if pair else ''}.")
    if len(chosen) > 1:
        raise UsageError(f"{len(chosen)} pairs have a turn {turn_id!r}. Name the pair.")
    # Rows without a pair are this turn's too, unless another pair has a turn of the same id.
    unpaired = paired == chosen
    stretches = list(found.values()) if unpaired else [found[chosen[0]]]
    first, last = min(row["first"] for row in stretches), max(row["last"] for row in stretches)
    stretch = {"turn_id": turn_id, "first": first, "last": last, "unpaired": unpaired}
    spans = in_background(lambda: store.query("turns/spans", settings=settings, **chosen[0]._asdict(), **stretch))
    reader = TurnReader(store=store, pair=chosen[0], state=state.result(), settings=settings)
    if not (turns := replace(reader, since=first, until=last + timedelta(seconds=1), turn_ids=[turn_id]).newest(1)):
        if not any(span["kind"] == Kind.TOOL for span in spans.result()):
            raise NoSuchTurn(f"The turn {turn_id!r} has no records.")
        # A kill within a turn's first call leaves that call alone, and the audit leads here.
        facts = Facts(bool(chosen[0].user_id), "", {}, (), int((reader.state.now - last).total_seconds()), False)
        turns = [StoredTurn(turn_id, first, last, {}, judge(facts, reader.state.profile("")), chosen[0])]
    current = spans.result()
    # A later row of a call replaces one that left it open.
    if any(span["timed_out"] or span["call_status"] in (CallStatus.WAITING, CallStatus.UNKNOWN) for span in current):
        superseded = {row["superseded"] for row in reader.query("conditions/superseded", since=first)}
        current = [span for span in current if span["span_id"] not in superseded]
    return WholeTurn(reader=reader, turn=turns[0], spans=current)


def call_of(span: Row) -> Row:
    """Return the call in a span of a tool or a model."""
    is_timed = span["call_status"] in (CallStatus.OK, CallStatus.FAILED)
    call = {name: span[name] or None for name in ("time", "agent", "node", "evidence", "error_type")}
    call |= {
        span["kind"]: span["step"] or None,
        "status": span["call_status"],
        "error": span["reason"],
        "duration_ns": span["duration_ns"] if is_timed else None,
    }
    if span["kind"] == Kind.MODEL:
        tokens = {name: span[name] for name in TOKEN_COUNTS}
        cost = cost_usd(span["step"], span["provider"], **tokens)
        return call | tokens | {"provider": span["provider"] or None, "cost_usd": cost}
    is_in_doubt = bool(span["timed_out"]) or call["status"] == CallStatus.UNKNOWN
    return call | {"about": span["about"], "may_have_taken_effect": is_in_doubt}
