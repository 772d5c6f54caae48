"""What an answer supports: the nodes, values, calls, counts and times that a reply may state."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from otel_novaberg.model.record import TOOL, USER_KEY_PREFIX, CallStatus, NotRun, as_text
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.language.lexicon import Meaning
from otel_novaberg.search.language.spelling import stems, words_of
from otel_novaberg.search.query import Measure, Period, Unit
from otel_novaberg.turns.conditions import ANY, Condition

_ROUNDING = 0.06  # how far "about 1,200" may be from a sum or a mean


class Facts:
    def __init__(self, answer: Answer, now: datetime) -> None:
        self.answer = answer
        self.now = now
        self.knows = answer.status in (Status.FOUND, Status.NONE)
        self.asked: Sequence[Condition] = answer.query.where if answer.query and self.knows else ()
        self.first = self.asked[0] if self.asked else Condition()
        self.nodes = {row.get("node") for row in answer.rows} | {node for asked in self.asked for node in asked.node}
        self._outcomes = {row.get("outcome") for row in answer.rows}
        self._counts = {(key, value): turns for key, counts in answer.counts.items() for value, turns in counts.items()}
        self._picks = set(self._counts)
        if answer.query and answer.query.group_by.startswith("key."):
            by_key = {(answer.query.group_by.removeprefix("key."), value): int(n) for value, n in answer.groups.items()}
            self._counts |= by_key
            self._picks |= set(by_key)
        if answer.matches:
            self._picks |= {
                (c.key[0], c.value[0]) for c in self.asked if len(c.key) == len(c.value) == 1 and not c.negated
            }
        self._calls = {name: Counter(by_status) for name, by_status in answer.calls.items()}
        self._words: set[str] = set()
        for row in answer.rows:
            for key, value in row.get("choice", {}).items():
                values = value if isinstance(value, list) else [value]
                self._picks |= {(key.removeprefix(USER_KEY_PREFIX), as_text(item)) for item in values}
            if row.get(TOOL) and row[TOOL] not in answer.calls:
                self._calls.setdefault(row[TOOL], Counter())[row["status"]] += 1
        for line in answer.text.splitlines():
            self._words |= {stem for word in words_of(line) for stem in (word, *stems(word))}

    @property
    def has_calls(self) -> bool:
        return bool(self._calls) or any(condition.tool for condition in self.asked)

    @property
    def tools(self) -> tuple[str, ...]:
        """The tools that "it" may stand for."""
        return tuple(self._calls) if ANY in self.first.tool or not self.first.tool else self.first.tool

    def calls(self, tools: Sequence[str], endings: Sequence[str]) -> int:
        """Return how many calls of *tools* had one of *endings*: a status, or the cause of one that never ran."""
        statuses = {CallStatus.NOT_RUN if ending in tuple(NotRun) else ending for ending in endings}
        return sum(self._calls.get(tool, Counter())[status] for tool in tools for status in statuses)

    def covers_tools(self, tools: Sequence[str]) -> bool:
        """Whether the search would have found a call of each of *tools*. Only then does it support a denial."""
        looked_for = {tool for condition in self.asked for tool in condition.tool}
        is_a_chain = self.knows and not self.asked and bool(self.answer.rows)
        return is_a_chain or ANY in looked_for or set(tools) <= looked_for

    def happened(self, meaning: Meaning) -> bool:
        if meaning.picks:
            return not self._picks.isdisjoint(meaning.picks)
        if meaning.outcomes:
            return not self._outcomes.isdisjoint(meaning.outcomes)
        if meaning.keys:
            return any(key in meaning.keys for key, _ in self._picks)
        return any(row.get("node") == meaning.node for row in self.answer.rows)

    def was_looked_for(self, meaning: Meaning) -> bool:
        """Whether the search would have found *meaning*. Only then does it support a denial."""
        first = self.first
        if meaning.picks:
            keys = (*first.key, self.answer.query.group_by.removeprefix("key.") if self.answer.query else "")
            return all(
                key in keys and (key not in first.key or value in (first.value or [value]))
                for key, value in meaning.picks
            )
        if meaning.outcomes:
            return not set(meaning.outcomes).isdisjoint(first.status)
        return meaning.keys == first.key and not first.value and meaning.node in ("", *first.node)

    def mentions(self, word: str) -> bool:
        return not self._words.isdisjoint((word, *stems(word)))

    def covers(self, period: Period) -> bool:
        answer = self.answer
        if not (answer.since and answer.until and answer.query):
            return False
        since, slack = answer.query.period.since or answer.since, timedelta(minutes=5)
        return (period.since or since) >= since - slack and (period.until or self.now) <= answer.until + slack

    def has_row_in(self, period: Period) -> bool:
        times = [row["time"] for row in self.answer.rows if "time" in row]
        return any((period.since or time) <= time and (not period.until or time < period.until) for time in times)

    def counts_of(self, values: Sequence[Meaning]) -> set[float]:
        """Return the numbers that may stand beside *values*. Beside a value with a count of its own, only that may."""
        answer = self.answer
        if not self.knows:
            return set()
        own = {self._counts[m.picks[0]] for m in values if len(m.picks) == 1 and m.picks[0] in self._counts}
        is_general = not own or any(len(meaning.picks) > 1 for meaning in values) or len(self._counts) == 1
        general = {answer.matches, answer.total_rows, len(answer.never_used) or answer.matches, answer.value or 0}
        others = {*self._counts.values(), *answer.groups.values(), len(answer.groups) or answer.matches}
        return {*(own or others), *(general if is_general else ())}

    def counts_of_calls(self, tools: Sequence[str], endings: Sequence[str], *, or_turns: bool) -> set[float]:
        """Return the numbers that may stand beside these calls: their count, and *or_turns* that of their turns."""
        answer, counts = self.answer, {float(self.calls(tools, endings))}
        asked = self.first.statuses
        or_turns = or_turns or bool(answer.query and answer.query.measure not in (Measure.MATCHES, Measure.CALLS))
        if (
            or_turns
            and self.knows
            and self.calls(tools, endings) == self.calls(tools, asked)
            and self.covers_tools(tools)
        ):
            if set(tools) == set(self.tools):
                counts |= {answer.matches, answer.value or 0}
            counts |= {
                number
                for tool in tools
                for number in (answer.groups.get(tool), self._counts.get((TOOL, tool)))
                if number
            }
        return counts

    def ranking(self) -> Mapping[str, float]:
        """Return how often each name came, if the answer lists names beside each other."""
        answer = self.answer
        lists_values = len(answer.counts) == 1 and not self.first.value
        return answer.groups or (next(iter(answer.counts.values())) if lists_values else {})

    def counts_in(self, unit: Unit, names: Sequence[str]) -> set[float]:
        """Return the numbers that may be called turns or conversations, beside *names*."""
        answer = self.answer
        if not (self.knows and answer.query and answer.query.unit is unit):
            return set()
        groups = answer.groups if answer.query.measure is Measure.MATCHES else {}
        own: set[float] = {
            count for name in names for count in (groups.get(name), self._counts.get((TOOL, name))) if count
        }
        return own or {answer.matches}

    def is_a_measure(self, number: float) -> bool:
        """Whether *number* is a sum or a mean that the answer gives, rounded or in seconds."""
        if not self.answer.query or self.answer.query.measure in (Measure.MATCHES, Measure.CALLS):
            return False
        given = [
            float(word)
            for word in self.answer.headline.replace(",", " ").replace(". ", " ").rstrip(".").split()
            if word.replace(".", "", 1).isdigit()
        ]
        return any(abs(number * scale - value) <= _ROUNDING * value for value in given for scale in (1, 1000, 0.01))
