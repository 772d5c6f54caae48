"""A labelled question, and the turns that answer it.

Each line of a file in `questions/` is `question | ask | subject | period | word`; empty fields at the end may go.

ask      `whether` (also how often, and when), `latest`, `most`, `never`, `values` (which, or over time), `why`,
         or `unanswerable`
subject  a key of `Turn.facts`, with `=value/value` where values are meant. Empty for a whole turn's decisions.
period   empty for the whole log, `last N` turns, `vague`, or `08-11..08-12` and `08-11T17..08-12`, without the end
word     the start of a word that the objection must have
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from benchmarks.questions.companion import NOW, ZONE, Turn

ASKS = ("whether", "latest", "most", "never", "values", "why", "unanswerable")


@dataclass(frozen=True)
class Label:
    question: str
    ask: str
    subject: str = ""
    period: str = ""
    word: str = ""

    @property
    def key(self) -> str:
        return self.subject.partition("=")[0]

    def turns(self, history: list[Turn]) -> list[Turn]:
        """Those of the period in which it happened, oldest first."""
        values = set(filter(None, self.subject.partition("=")[2].split("/")))
        return [
            turn
            for turn in self._within(history)
            if (not self.key or self.key in turn.facts)
            and (not values or values & set(turn.facts[self.key]))
            and self.word.lower() in turn.objection.lower()
        ]

    def _within(self, history: list[Turn]) -> list[Turn]:
        if self.period in ("", "vague"):
            return history
        if self.period.startswith("last "):
            return history[-int(self.period.removeprefix("last ")) :]
        since, until = (
            datetime.fromisoformat(f"{NOW.year}-{end}").replace(tzinfo=ZONE) for end in self.period.split("..")
        )
        return [turn for turn in history if since <= turn.time < until]


def read(path: Path) -> list[Label]:
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if line and not line.startswith("#")]
    labels = [Label(*(part.strip() for part in line.split("|"))) for line in lines]
    if wrong := [label for label in labels if label.ask not in ASKS]:
        raise ValueError(f"{path.name}: no such ask in {wrong[0]}")
    return labels
