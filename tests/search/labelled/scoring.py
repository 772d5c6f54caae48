"""Whether an answer is the one that the history gives."""

from collections import Counter
from datetime import timedelta

from benchmarks.questions.companion import NOW, Turn
from otel_novaberg.profiles.novaberg.dimensions import DIMENSIONS
from tests.search.labelled.labels import Label


def is_right(label: Label, reply, history: list[Turn]) -> bool:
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
