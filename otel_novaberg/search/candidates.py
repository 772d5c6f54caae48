"""Reads the rows that bear on a search's subject, and joins them to their turns.

Up to `MAX_ROWS_HELD`, that takes two plain statements. Past it, ClickHouse joins and groups the same two, so that a
search over a long period costs the agent's process no more than a short one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from otel_novaberg.model.record import USER_KEY_PREFIX, Kind, Side, Unchosen
from otel_novaberg.search import bounds
from otel_novaberg.search.language.spelling import pattern_for
from otel_novaberg.search.query import Ask, Pick, Query, Subject
from otel_novaberg.store.connection import Row
from otel_novaberg.store.store import stored_values
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns.judge import Facts, StoredProfile, Turn, judge
from otel_novaberg.turns.reader import TurnReader

_FRAMES = (Kind.RUN, Kind.TURN)
# For rows that belong to no turn of the period.
_NO_TURN = judge(Facts(False, "", {}, (), 0, False), StoredProfile())


class RowRef(NamedTuple):
    """Names a stored row. References sort by time."""

    time_us: int
    span_id: str  # in decimal digits
    turn_id: str


class Candidate(NamedTuple):
    """A row that bears on the subject, or the rows in the same place of a group's turns."""

    own: bool  # a node's own decision, or the call that an outcome belongs to
    picks: list[Pick]
    idle: bool  # the node had nothing to choose for a key of the subject
    has_words: bool
    has_reason: bool
    by_day: Mapping[str, int]
    newest: list[RowRef]
    oldest: RowRef


class SearchGroup(NamedTuple):
    """Turns with the same verdict and the same candidates."""

    turn: Turn
    running: bool  # it is the turn that asks
    turns: int
    candidates: list[Candidate]


def search_groups(reader: TurnReader, query: Query, running: str, zone: ZoneInfo) -> Iterator[SearchGroup]:
    """Yield all turns of the reader's period, each with its candidates in order of time."""
    wanted, most = _filters(query), bounds.MAX_ROWS_HELD
    reading = in_background(lambda: reader.judged("search/turns", limit=most))
    rows, turns = reader.query("search/candidates", **wanted, limit=most + 1), reading.result()
    groups: Iterable[tuple[Turn, Row]]
    if len(rows) <= most and sum(group["turns"] for _, group in turns) <= most:
        groups = _joined(turns, rows, running, zone)
    else:
        groups = reader.judged("search/groups", **wanted, running=running, zone=zone.key, rows=bounds.MAX_ROWS)
    for turn, group in groups:
        candidates = list(_candidates(group, query.subject))
        yield SearchGroup(turn, bool(group["running"]), group["turns"], candidates)


def _filters(query: Query) -> dict[str, object]:
    """Return the parameters of `search/candidates.sql`."""
    subject = query.subject
    words = [pattern_for(word, query.language) for word in subject.words] + [""] * bounds.MAX_WORDS
    prefixed = [USER_KEY_PREFIX + key for key in subject.keys if subject.side is Side.USER]
    keys = [] if subject.outcomes else [*subject.keys, *prefixed]
    ranks_a_node = subject.nodes and not (keys or subject.outcomes) and query.ask in (Ask.MOST, Ask.LEAST, Ask.COURSE)
    kinds = (Kind.DECISION, Kind.LOG, *((Kind.TOOL, *_FRAMES) if subject.outcomes else ()))
    return {
        "kinds": [kind.value for kind in kinds],
        "nodes": list(subject.nodes),
        "outcomes": list(subject.outcomes),
        "keys": keys,
        "all_choices": bool(ranks_a_node),
        "with_choices": bool(keys or ranks_a_node),
        **{f"word_{number + 1}": words[number] for number in range(bounds.MAX_WORDS)},
        "in_content": bool(subject.words and not subject.keys),
        "only_words": bool(subject.words and not subject.names_a_decision),
        "any_decision": not (subject.words or subject.names_a_decision),
    }


def _joined(
    turns: Sequence[tuple[Turn, Row]], rows: Sequence[Row], running: str, zone: ZoneInfo
) -> Iterator[tuple[Turn, Row]]:
    """Yield groups as `search/groups.sql` gives them. Each turn that has candidates is a group of its own."""
    by_turn: defaultdict[str, dict[RowRef, Any]] = defaultdict(dict)  # a row that came twice is here once
    for row in rows:
        by_turn[row["turn_id"]][RowRef(row["time_us"], str(row["span_id"]), row["turn_id"])] = row["says"]

    def alone(turn_id: str) -> Row:
        says = by_turn.pop(turn_id, {})
        refs = sorted(says)
        return {
            "running": turn_id == running,
            "turns": 1,
            "candidates": [says[ref] for ref in refs],
            "by_day": [{datetime.fromtimestamp(ref.time_us // 10**6, zone).date().isoformat(): 1} for ref in refs],
            "newest": [[ref] for ref in refs],
            "oldest": refs,
        }

    for verdict, group in turns:
        apart = [turn_id for turn_id in group["turn_ids"] if turn_id in by_turn or turn_id == running]
        yield from ((verdict, alone(turn_id)) for turn_id in apart)
        yield verdict, {"running": False, "turns": group["turns"] - len(apart), "candidates": []}
    yield from ((_NO_TURN, alone(turn_id)) for turn_id in list(by_turn))


def _candidates(group: Row, subject: Subject) -> Iterator[Candidate]:
    if group["running"] and subject.words and not subject.names_a_decision:
        return  # the question that is being asked has its own words in it
    for place, (kind, side, has_reason, name, choice, unchosen, json_keys, has_words) in enumerate(group["candidates"]):
        picks = [(key, value) for key, text in choice.items() for value in stored_values(text, key in json_keys)]
        idle = False
        if subject.outcomes:
            if (kind, name) == (Kind.TOOL, bounds.TOOL_NAME):
                continue
            picks = [("node", name)]
        elif subject.keys:
            # A user's value lies on the user's row, or as `user.<key>` on the agent's.
            prefix = "" if side == subject.side else USER_KEY_PREFIX
            meant = {prefix + key: key for key in subject.keys if side == subject.side or subject.side is Side.USER}
            if not any(key in choice or key in unchosen for key in meant):
                continue
            # The search that is running is no tool that was used.
            own_call = bounds.TOOL_NAME if group["running"] else None
            picks = [(meant[key], value) for key, value in picks if key in meant and value != own_call]
            idle = any(unchosen.get(key) == Unchosen.IDLE for key in meant)
        yield Candidate(
            own=kind not in _FRAMES if subject.outcomes else kind == Kind.DECISION,
            picks=picks,
            idle=idle,
            has_words=bool(has_words),
            has_reason=bool(has_reason),
            by_day=group["by_day"][place],
            newest=[RowRef(*ref) for ref in group["newest"][place]],
            oldest=RowRef(*group["oldest"][place]),
        )
