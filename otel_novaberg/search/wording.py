"""The parts of an answer, in the question's language and the user's time zone."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from functools import cache
from importlib.resources import files
from typing import Any

from otel_novaberg.model.record import USER_KEY_PREFIX, CallStatus, NotRun, Side
from otel_novaberg.query.conditions import Condition
from otel_novaberg.search.query import Unit
from otel_novaberg.search.quoting import name, quoted
from otel_novaberg.store.connection import Row

TIMEOUT = "timeout"  # the cause of a failed call that may have taken effect

_NAMES_LISTED = 20
_KEYS_IN_A_ROW = 5
_REASON_CHARS = 160


@cache
def _sentences() -> Mapping[str, Any]:
    return tomllib.loads((files(__package__) / "sentences.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Wording:
    language: str
    zone: tzinfo = UTC
    proves_success: bool = False  # otherwise a condition on the status ok is not worded as "succeeded"

    def __call__(self, key: str, /, **values: object) -> str:
        """Return a sentence of `sentences.toml`, filled in."""
        return str(_sentences()[key][self.language == "en"].format(**values))

    def time(self, moment: datetime) -> str:
        return self("time", at=moment.astimezone(self.zone))

    def listed(self, items: Iterable[str], most: int = _NAMES_LISTED) -> str:
        items = list(items)
        return ", ".join(items[:most]) + (f" {self('more', n=len(items) - most)}" if len(items) > most else "")

    def words(self, words: Iterable[str]) -> str:
        return self.listed((quoted(word, 40) for word in words), 5)

    def units(self, number: int, unit: Unit = Unit.TURN) -> str:
        return self(unit if number == 1 else f"{unit}s", n=number)

    def subject(self, condition: Condition, label: str = "") -> str:
        """Return a short name for a condition on nodes and their choices: its *label*, or else its own names."""
        values = "/".join(map(name, condition.value))
        choices = ["=".join(filter(None, (name(key), values))) for key in condition.key]
        names = self.listed(map(name, (*condition.tool, *condition.model, *condition.agent, *condition.node)), 5)
        text = label or " ".join(filter(None, (names, self.listed(choices, 5), "/".join(condition.status))))
        if condition.side is Side.USER:
            text = self("of_user", subject=text)
        if condition.word:
            text = self("with_words", subject=text or self("any"), words=self.words(condition.word))
        return self("negated", subject=text) if condition.negated else text

    def row(self, row: Row, condition: Condition | None, *, brief: bool = False) -> str:
        """Return a row's line. With a *condition*, only its keys are shown. A *brief* line has no time and turn."""
        choice = row["choice"]
        if condition and condition.choice_keys and "status" not in row:
            prefix = USER_KEY_PREFIX if condition.side is Side.USER and row["side"] != Side.USER else ""
            choice = {prefix + key: choice[prefix + key] for key in condition.key if prefix + key in choice} or choice
        parts = [self.listed((f"{name(key)}={name(value)}" for key, value in choice.items()), _KEYS_IN_A_ROW)]
        if "status" in row:
            parts += [self("about", words=self.words(row["about"]))] if row["about"] else []
            parts.append(self(_ending("was", row["status"], row["evidence"])))
        elif row["outcome"] not in (None, "decided"):
            parts.append(name(row["outcome"]))
        if row["reason"]:
            parts.append(f"{self('reason')} {quoted(row['reason'], _REASON_CHARS)}")
        if row["excerpt"] and row["excerpt"] not in (row["reason"] or "")[:_REASON_CHARS]:
            parts.append(f"{self('excerpt')} {quoted(row['excerpt'])}")
        where = "" if brief else f"{self.time(row['time'])}, Turn {name(row['turn_id'])}, "
        whose = f" ({self('user')})" if row["side"] == Side.USER else ""
        where += f"{name(row['user_id'])}, " if "user_id" in row else ""
        where += name(row["node"] or row.get("agent") or "-")
        return f"- {where}{whose}: {'; '.join(filter(None, parts))}".removesuffix(": ")

    def counts(self, key: str, counts: Mapping[str, int]) -> str:
        if numbers := _numbers(counts):
            low, high = name(min(numbers)), name(max(numbers))
            return self("numbers", key=name(key), low=low, high=high, mean=name(_mean(numbers)))
        values = self.listed(f"{name(value)} {turns}" for value, turns in counts.items())
        return self("counts", key=name(key), values=values)

    def calls(self, kind: str, names: str, by_ending: Mapping[tuple[str, str, str], int]) -> str:
        """Return how many calls ended in each way. *by_ending* is by status, cause and evidence."""
        parts = (
            f"{number} {self(_ending('count', status, evidence))}"
            + (f" ({self(f'cause_{cause}')})" if cause in (*NotRun, TIMEOUT) else "")
            for (status, cause, evidence), number in by_ending.items()
        )
        return self(f"{kind}_calls", names=names, counts=", ".join(parts))


def _ending(form: str, status: str, evidence: str | None) -> str:
    """Return the sentence for a status. What `ok` proves depends on how we know of the call."""
    return f"ok_{evidence or 'unread'}" if status == CallStatus.OK else f"{form}_{status}"


def _numbers(counts: Mapping[str, int]) -> dict[float, int]:
    """Return the counts by number if the values are a continuous measure, and nothing if they are a few grades."""
    try:
        numbers = {float(value): turns for value, turns in counts.items()}
    except ValueError:
        return {}
    is_measure = len(numbers) > 5 or any(not number.is_integer() for number in numbers)
    return numbers if is_measure and all(map(math.isfinite, numbers)) else {}


def _mean(numbers: Mapping[float, int]) -> float:
    return round(sum(number * turns for number, turns in numbers.items()) / sum(numbers.values()), 2)
