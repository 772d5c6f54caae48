"""What happened in each of some turns: its calls of tools, its other failures, and what the guard did."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

from otel_novaberg.model.record import Kind, Pair
from otel_novaberg.store.connection import Row
from otel_novaberg.turns.reader import MARGIN, StoredTurn, TurnReader
from otel_novaberg.turns.reply_checks import check_in_words, reply_checks
from otel_novaberg.turns.whole_turn import call_of

_WHOLE = (Kind.RUN, Kind.TURN)


def stories(reader: TurnReader, turns: Sequence[StoredTurn]) -> list[list[Row]]:
    """Return each turn's events in order. `what` an event is: a `call`, a `failure` or a `check`.

    A check that found no claim in its reply is no event.
    """
    if not turns:
        return []
    period = {"since": min(turn.time for turn in turns), "until": max(turn.ended for turn in turns) + MARGIN}
    spans: defaultdict[tuple[Pair, str], list[Row]] = defaultdict(list)
    for span in reader.query("turns/story", **period, turn_ids=[turn.turn_id for turn in turns]):
        spans[reader.owner_of(span), span["turn_id"]].append(span)
    return [_events(spans[turn.pair, turn.turn_id]) for turn in turns]


def _events(spans: Sequence[Row]) -> list[Row]:
    checks = [check for check in reply_checks(spans) if check["claims"] or check["verdict"] != "passed"]
    events = [check | {"what": "check", "words": check_in_words(check)} for check in checks]
    events += [call_of(span) | {"what": "call", "error": span["error"]} for span in spans if span["kind"] == Kind.TOOL]
    failures = [span for span in spans if span["kind"] not in (Kind.TOOL, Kind.SEARCH)]
    for span in sorted(failures, key=lambda span: (span["kind"] in _WHOLE, span["kind"] != Kind.MODEL)):
        # An error that passes from a call through its node to the run is told once.
        if not (span["error"] and any(event.get("error") == span["error"] for event in events)):
            name = "The run" if span["kind"] in _WHOLE else span["step" if span["kind"] == Kind.MODEL else "node"]
            events.append({"what": "failure", "time": span["time"], "name": name, "error": span["error"]})
    return sorted(events, key=itemgetter("time"))
