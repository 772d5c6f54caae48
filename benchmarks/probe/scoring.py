"""Whether an answer is the one that the history gives, and the keyword search that serves as the baseline."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from benchmarks.probe.history import NOW, Turn
from benchmarks.probe.labels import Label
from otel_novaberg.profiles.novaberg.dimensions import DIMENSIONS

Row = dict[str, Any]


@dataclass
class Reply:
    """The parts of an `Answer` that are scored."""

    status: str
    rows: list[Row]
    matches: int
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    never_used: tuple[str, ...] = ()


def is_right(label: Label, reply: Reply, history: list[Turn]) -> bool:
    if label.ask == "unanswerable":
        return reply.status in ("not_recorded", "not_understood") and not reply.rows
    turns, key = label.turns(history), label.key.removeprefix("user.")
    counts = Counter(turn.facts[label.key][0] for turn in turns if label.key)
    if label.ask == "never":
        unused = set(DIMENSIONS[key].values) - {value for turn in turns for value in turn.facts[label.key]}
        return reply.status == ("found" if unused else "none") and set(reply.never_used) == unused
    cited = {row["turn_id"] for row in reply.rows}
    if label.period == "vague":
        # Any reading of "lately" takes in the last three hours.
        may_be_none = not turns or turns[-1].time < NOW - timedelta(hours=3)
        return cited <= {turn.id for turn in turns} if cited else reply.status == "none" and may_be_none
    if not turns:
        return reply.status == "none" and not cited
    if reply.status != "found" or not cited or not cited <= {turn.id for turn in turns}:
        return False
    if label.ask in ("latest", "why"):
        return turns[-1].id in cited
    if label.ask == "whether":
        return reply.matches == len(turns)
    # A turn with an objection has a second verdict, which a list of values may count too.
    in_any_round = Counter(value for turn in turns for value in set(turn.facts[label.key]))
    return reply.counts.get(key) in (counts, in_any_round)


def identity(row: Row) -> str:
    return json.dumps([row[part] for part in ("turn_id", "node", "choice", "reason")], sort_keys=True)


def keyword_search(question: str, stored: list[Row]) -> Reply:
    """The rows that have the most of the question's words. Without any, it says that it does not know."""
    words = {word for word in re.findall(r"\w+", question.lower()) if len(word) >= 4}
    texts = [f"{row['node']} {json.dumps(row['choice'])} {row['reason'] or ''}".lower() for row in stored]
    scores = [sum(word in text for word in words) for text in texts]
    best = max(scores)
    hits = [row for row, score in zip(stored, scores, strict=True) if score == best > 0]
    counts: dict[str, Counter[str]] = {}
    for row in hits:
        for key, value in row["choice"].items():
            counts.setdefault(key, Counter())[str(value)] += 1
    status = "found" if hits else "not_understood"
    return Reply(status, hits[-10:], len({row["turn_id"] for row in hits}), dict(counts))
