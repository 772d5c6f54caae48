"""The questions, as the product asks them and as one would ask the Collector's table. Each pair must agree."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from benchmarks.queries.history import PERIOD, sql
from otel_novaberg import Pair, PipelineLog
from otel_novaberg.support.parallel import in_background
from otel_novaberg.turns.activity import activity
from otel_novaberg.turns.compare import Group, compare
from otel_novaberg.turns.coverage import coverage_by_day
from otel_novaberg.turns.dominance import dominance
from otel_novaberg.turns.reader import TurnReader
from otel_novaberg.turns.whole_turn import whole_turn

COVERAGE = "a year of coverage by day"

_TOOL = "timeline_search"
# Either side would otherwise remember which granules the last round's condition skipped.
_NO_CACHE = {"use_query_condition_cache": 0}
_SUBJECT = """
    SELECT user_id, character_id, turn_id, arraySort(word -> -length(word), splitByChar(' ', reason))[1] AS word
    FROM raw_spans
    WHERE time > now() - INTERVAL 6 DAY AND node = 'gv_node' AND reason != '' AND NOT match(word, 'ä|ae|oe|ue')
    ORDER BY cityHash64(span_id, {round:Int32}) LIMIT 1
"""
_OLD_TURN = """
    SELECT turn_id FROM turn_facts WHERE user_id = {user_id:String} ORDER BY cityHash64(turn_id, {round:Int32}) LIMIT 1
"""


class Asking:
    """One round's pair, turn and word."""

    def __init__(self, log: PipelineLog, round_number: int) -> None:
        self.log, self.store = log, log.runtime.store
        found = self.store.connection.rows(_SUBJECT, {"round": round_number})[0]
        self.pair, self.word = Pair(found["user_id"], found["character_id"]), found["word"]
        self.turn_id = self.store.connection.rows(_OLD_TURN, found | {"round": round_number})[0]["turn_id"]
        self.year = {"since": datetime.now(UTC) - PERIOD * 1.01, "until": datetime.now(UTC)}
        self.today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(round_number + 1)
        self.store.connection.raw("SYSTEM DROP QUERY CONDITION CACHE")

    def collector(self, name: str, **parameters: object) -> list[dict]:
        return self.store.connection.rows(sql(f"collector_{name}"), self.pair._asdict() | parameters, _NO_CACHE)


def _our_turn(asking: Asking) -> object:
    return [record["node"] for record in whole_turn(asking.store, asking.turn_id, None).report()["records"]]


def _their_turn(asking: Asking) -> object:
    return [row["SpanAttributes"]["novaberg.node"] for row in asking.collector("turn", turn_id=asking.turn_id)]


def _our_dominance(asking: Asking) -> object:
    return next(row["top_value"] for row in dominance(asking.store, asking.pair) if row["dimension"] == "verdict")


def _their_dominance(asking: Asking) -> object:
    verdicts = [row for row in asking.collector("dominance") if row["key"] == "novaberg.choice.verdict"]
    return max(verdicts, key=lambda row: row["turns"])["value"]


def _our_search(asking: Asking) -> object:
    return asking.log.search({"where": [{"word": asking.word}]}, asking.pair, "last 7 days").status == "found"


def _their_search(asking: Asking) -> object:
    return bool(asking.collector("search", word=asking.word))


def _our_coverage(asking: Asking) -> object:
    cells = coverage_by_day(TurnReader.open(asking.store, asking.pair, **asking.year).groups())
    return sum(cell["recorded"] for (node, _), cell in cells.items() if node == "planner")


def _their_coverage(asking: Asking) -> object:
    return sum(cell["recorded"] for cell in asking.collector("coverage", **asking.year) if cell["node"] == "planner")


def _our_overview(asking: Asking) -> object:
    return activity(
        TurnReader.open(asking.store, None, since=asking.today - timedelta(30), until=asking.today), []
    ).totals["turns"]


def _their_overview(asking: Asking) -> object:
    month = {"since": asking.today - timedelta(30), "until": asking.today}
    reads = [in_background(partial(asking.collector, name, **month)) for name in ("days", "calls", "failures")]
    reads.append(
        in_background(lambda: asking.collector("days", since=asking.today - timedelta(60), until=month["since"]))
    )
    days, *_ = [read.result() for read in reads]
    return sum(day["turns"] for day in days)


def _our_comparison(asking: Asking) -> object:
    since, middle = asking.today - timedelta(14), asking.today - timedelta(7)
    found = compare(TurnReader.open(asking.store, None), Group([], since, middle), Group([], middle, asking.today))
    return found.a, found.b, *next((each.a, each.b) for each in found.differences if each.value == _TOOL)


def _their_comparison(asking: Asking) -> object:
    weeks = {"since": asking.today - timedelta(14), "middle": asking.today - timedelta(7), "until": asking.today}
    units = {(row["feature"], row["side"]): row["units"] for row in asking.collector("compare", **weeks)}
    return tuple(units[feature, side] for feature in ("unit", f"call\ttool\t{_TOOL}") for side in (1, 2))


Questions = dict[str, tuple[Callable[[Asking], object], Callable[[Asking], object]]]

OF_ALL_USERS: Questions = {
    "all users' overview of 30 days": (_our_overview, _their_overview),
    "a comparison of two weeks": (_our_comparison, _their_comparison),
}
OF_A_PAIR: Questions = {
    "a turn by id": (_our_turn, _their_turn),
    "dominance of the last 50 turns": (_our_dominance, _their_dominance),
    "a word in the last 7 days": (_our_search, _their_search),
    COVERAGE: (_our_coverage, _their_coverage),
}
