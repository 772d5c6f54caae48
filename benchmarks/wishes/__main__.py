"""Scores `learn` on model-labelled messages, by playing back a model's replies to its real prompts.

`messages.jsonl` has the cases. `replies.jsonl` has each one's reply, and a second one if the first was refused.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from benchmarks.figures import print_table
from otel_novaberg import PipelineLog, Profile, connect
from otel_novaberg.reflection import wording

KEPT = "wishes that were kept as a new habit"
MADE = "other messages that made a habit"
UNRELATED = "unrelated habits that ended"
NAMED = "habits that a message replaces or stops, and that ended"

Line = dict[str, Any]


@dataclass
class Playback:
    """A model that gives the recorded *replies* in order, and notes the prompt for which it has none."""

    replies: list[object] = field(default_factory=list)
    unanswered: Line | None = None

    def __call__(self, prompt: str, schema: Line) -> object:
        if self.replies:
            return self.replies.pop(0)
        self.unanswered = {"prompt": prompt, "schema": schema}
        return {"kind": "none"}  # this ends the call, and the case is not scored


def outcomes(log: PipelineLog, case: Line) -> Iterator[tuple[str, bool]]:
    """Give a fresh pair the case's habits, learn from its message, and yield what came of it."""
    pair, always = (f"user-{case['id']}", "assistant"), wording.sentence(log.runtime.profile, "any_reply")
    before = [log.remember(habit["when"] or always, habit["then"], pair, add=True) for habit in case["habits"]]
    log.learn(case["message"], pair)
    after = {rule.text for rule in log.intentions(pair)}
    yield KEPT if case["is_wish"] else MADE, bool(after - {habit.text for habit in before})
    for index, habit in enumerate(before):
        yield NAMED if index in case["may_end"] else UNRELATED, habit.text not in after


def read(path: Path) -> list[Line]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--prompts", type=Path, help="Write each prompt that lacks a reply to this file, shuffled.")
    parser.add_argument("--misses", action="store_true", help="Print each case that went wrong.")
    given = parser.parse_args()
    cases, recorded = read(given.folder / "messages.jsonl"), given.folder / "replies.jsonl"
    replies = {line["id"]: line["replies"] for line in (read(recorded) if recorded.exists() else ())}
    model, counts, prompts = Playback(), Counter[tuple[str, bool]](), []
    with tempfile.TemporaryDirectory() as store:
        for language in sorted({case["language"] for case in cases}):
            with connect(store, Profile(name="assistant", language=language), model=model) as log:
                for case in (case for case in cases if case["language"] == language):
                    model.replies, model.unanswered = list(replies.get(case["id"], ())), None
                    found = list(outcomes(log, case))
                    if model.unanswered:
                        prompts.append({"id": case["id"], **model.unanswered})
                        continue
                    counts.update(found)
                    for name, happened in found:
                        if given.misses and happened != (name in (KEPT, NAMED)):
                            print(f"{case['id']}, among the {name}: {case['message']}")
    if given.prompts:
        random.Random(0).shuffle(prompts)
        given.prompts.write_text("".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in prompts), "utf-8")
    rows = []
    for name in (KEPT, MADE, UNRELATED, NAMED):
        if total := (hits := counts[name, True]) + counts[name, False]:
            low, high = binomtest(hits, total).proportion_ci(method="wilson")
            rows.append((name, f"{hits} of {total} ({hits / total:.1%})", f"{low:.1%} to {high:.1%}"))
    print_table(("model-labelled", "count", "95% interval"), rows)
    if prompts:
        print(
            f"{len(prompts)} of {len(cases)} cases lack a reply, and are not counted. --prompts writes their prompts."
        )


if __name__ == "__main__":
    main()
