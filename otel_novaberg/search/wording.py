"""The parts of an answer, in the question's language and the user's time zone."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from otel_novaberg.model.record import USER_KEY_PREFIX, Side
from otel_novaberg.search.language.phrases import say
from otel_novaberg.search.query import Ask, Pick, Query, Subject
from otel_novaberg.search.quoting import name, quoted
from otel_novaberg.store.connection import Row

_NAMES_LISTED = 20
_KEYS_IN_A_ROW = 5
_DAYS_LISTED = 14


@dataclass(frozen=True)
class Wording:
    language: str
    zone: ZoneInfo

    def __call__(self, sentence: str, /, **values: object) -> str:
        return say(self.language, sentence, **values)

    def time(self, moment: datetime) -> str:
        return self("time", at=moment.astimezone(self.zone))

    def turns(self, number: int) -> str:
        return self("turn" if number == 1 else "turns", n=number)

    def listed(self, items: Iterable[str], most: int = _NAMES_LISTED) -> str:
        items = list(items)
        return ", ".join(items[:most]) + (f" {self('more', n=len(items) - most)}" if len(items) > most else "")

    def words(self, words: Iterable[str]) -> str:
        return self.listed((quoted(word, 40) for word in words), 5)

    def subject(self, subject: Subject, *, exactly: bool = False) -> str:
        """Return its label, or else its nodes, keys and values."""
        choices = [
            "=".join(filter(None, (name(key), "/".join(name(value) for its, value in subject.picks if its == key))))
            for key in subject.keys
        ]
        parts = (self.listed(map(name, subject.nodes), 5), self.listed(choices, 5), "/".join(subject.outcomes))
        text = " ".join(filter(None, parts)) if exactly or not subject.label else subject.label
        if subject.label and subject.outcomes and subject.nodes and not exactly:
            text += f" ({parts[0]})"
        if subject.side is Side.USER:
            text = self("of_user", subject=text)
        if subject.words:
            text = self("with_words", subject=text or self("any"), words=self.words(subject.words))
        return self("negated", subject=text) if subject.negated else text

    def row(self, row: Row, subject: Subject | None, *, brief: bool = False, reason_chars: int = 160) -> str:
        """With a *subject*, only its keys are shown. A *brief* line leaves out the turn, which all rows share."""
        choice = row["choice"]
        if subject and subject.keys:
            prefix = USER_KEY_PREFIX if subject.side is Side.USER and row["side"] != Side.USER else ""
            choice = {prefix + key: choice[prefix + key] for key in subject.keys if prefix + key in choice}
        said = [self.listed((f"{name(key)}={name(value)}" for key, value in choice.items()), _KEYS_IN_A_ROW)]
        if row["outcome"] not in (None, "decided"):
            said.append(name(row["outcome"]))
        if row["reason"]:
            said.append(f"{self('reason')} {quoted(row['reason'], reason_chars)}")
        if row["excerpt"] and row["excerpt"] not in (row["reason"] or "")[:reason_chars]:
            said.append(f"{self('excerpt')} {quoted(row['excerpt'])}")
        where = "" if brief else f"{self.time(row['time'])}, Turn {name(row['turn_id'])}, "
        whose = f" ({self('user')})" if row["side"] == Side.USER else ""
        return f"- {where}{name(row['node'])}{whose}: {'; '.join(filter(None, said))}".removesuffix(": ")

    def counts(self, key: str, counts: Mapping[str, int]) -> str:
        if numbers := _numbers(counts):
            low, high = name(min(numbers)), name(max(numbers))
            return self("numbers", key=name(key), low=low, high=high, mean=name(_mean(numbers)))
        values = self.listed(f"{name(value)} {turns}" for value, turns in counts.items())
        return self("counts", key=name(key), values=values)

    def by_day(self, days: Mapping[str, Counter[Pick]]) -> str:
        """Each day's commonest value, or its mean."""
        parts = []
        for day, picks in list(days.items())[-_DAYS_LISTED:]:
            counts = {value: turns for (_, value), turns in picks.most_common()}
            top, numbers = next(iter(counts)), _numbers(counts)
            parts.append(f"{day} {name(_mean(numbers)) if numbers else f'{name(top)} {counts[top]}/{picks.total()}'}")
        return self("by_day", days=("…, " if len(days) > _DAYS_LISTED else "") + ", ".join(parts))

    def reading(self, plan: Query, now: datetime, since: datetime | None = None) -> str:
        """*since* is where a search without a period began, if that is not the log's beginning."""
        period, subject = plan.period, plan.subject
        asks_values = plan.ask is Ask.HAPPENED and not (subject.picks or subject.label or subject.words)
        parts = [self("ask_values" if asks_values else f"ask_{plan.ask}"), self.subject(subject, exactly=True)]
        if period.turn_id:
            parts.append(f"Turn {name(period.turn_id)}")
        elif period.last_turns:
            one = "turn_before" if period.skipped_turns else "last_turn"
            parts.append(self(one if period.last_turns == 1 else "last_turns", n=period.last_turns))
        if (since := period.since or since) or period.until:
            start = self.time(since) if since else "…"
            parts.append(self("between", since=start, until=self.time(period.until or now)))
        elif not (period.turn_id or period.last_turns):
            parts.append(self("whole_log"))
        parts += [self("respelled", typed=quoted(a, 40), meant=quoted(b, 40)) for a, b in plan.respelled.items()]
        parts += [self("aside", remark=quoted(plan.aside, 80))] if plan.aside else []
        return self("reading", parts="; ".join(filter(None, parts)))


def _numbers(counts: Mapping[str, int]) -> dict[float, int]:
    """The counts by number, if they are those of a measure and not of a few grades."""
    try:
        numbers = {float(value): turns for value, turns in counts.items()}
    except ValueError:
        return {}
    is_measure = len(numbers) > 5 or any(not number.is_integer() for number in numbers)
    return numbers if is_measure and all(map(math.isfinite, numbers)) else {}


def _mean(numbers: Mapping[float, int]) -> float:
    return round(sum(number * turns for number, turns in numbers.items()) / sum(numbers.values()), 2)
