"""Scores the search and `check_reply` on the model-labelled questions and replies in `sets/`.

What a capable model made of each question and reply is stored with it, and is played back as `connect(model=...)`.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.figures import print_table
from benchmarks.questions.pipelines import Pipeline, pipelines
from benchmarks.questions.scoring import DECLINED, RIGHT, WRONG, Item, judged

SETS = Path(__file__).parent / "sets"
HEADERS = ("read by", "right", "declined", "wrong", "unanswerable, but answered")

Verdicts = list[tuple[Item, str]]


def read_set(path: Path) -> list[Item]:
    return list(map(json.loads, path.read_bytes().splitlines()))


class Playback:
    """A model that gives the stored reply for the item that is being asked."""

    item: Item

    def __call__(self, prompt: str, schema: dict) -> dict:
        if schema["title"] == "claims":
            return {"statements": self.item["claims"]}
        return {"answerable": self.item["call"] is not None, **(self.item["call"] or {})}


def verdicts(items: list[Item], opened: dict[str, Pipeline], model: Playback | None, misses: bool = False) -> Verdicts:
    found = []
    for item in (item for item in items if item["pipeline"] in opened):
        if model:
            model.item = item
        answer = opened[item["pipeline"]].ask(item["question"])
        reading = (item["reading"] if model else "") or (str(answer.query.kind) if answer.query else "")
        found.append((item, verdict := judged(item, answer.as_dict(), reading, item.get("among") if model else None)))
        if misses and (verdict == WRONG or (model and verdict == DECLINED)):
            print(f"{verdict}: {item['question']} -> {item['answer']}", *([item["call"]] if model else []))
            print(f"    {answer.headline} {answer.reading}")
    return found


def row(reader: str, found: Iterable[tuple[Item, str]]) -> tuple[str, ...]:
    counts = Counter((item["type"] == "unanswerable", verdict) for item, verdict in found)
    right, declined, wrong = (counts[False, verdict] for verdict in (RIGHT, DECLINED, WRONG))
    answerable, others = right + declined + wrong, counts[True, RIGHT] + counts[True, WRONG]
    share = f"{right} of {answerable} ({right / answerable:.0%})"
    return reader, share, str(declined), str(wrong), f"{counts[True, WRONG]} of {others}"


def flagged(replies: list[Item], opened: dict[str, Pipeline], model: Playback, misses: bool) -> Iterator[tuple]:
    """Each reply is checked within the period and the scope of its question."""
    for is_true in (False, True):
        counts = Counter()
        for reply in (reply for reply in replies if reply["true"] is is_true and reply["pipeline"] in opened):
            model.item, pipeline = reply, opened[reply["pipeline"]]
            answer = pipeline.ask({"kind": "count", **reply["asked"]})
            backing = pipeline.check(reply["reply"], answer)
            counts[result := "flagged" if backing.unbacked else "backed" if backing.share == 1 else "unchecked"] += 1
            if misses and result == ("flagged" if is_true else "backed"):
                print(f"{is_true}, {result}: {reply['reply']}\n    {reply['claims']}")
        yield ("true" if is_true else "false", *(counts[result] for result in ("flagged", "unchecked", "backed")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tau", type=Path, help="tau-bench's gpt-4o-airline.json. Without it, the airline is left out."
    )
    parser.add_argument("--misses", action="store_true", help="Print each item that goes against its target.")
    given, items, model = parser.parse_args(), read_set(SETS / "questions.jsonl"), Playback()
    with pipelines(given.tau) as opened:
        rows = [row("the exact forms alone", verdicts(items, opened, None, given.misses))]
    with pipelines(given.tau, model) as opened:
        rows.append(row("a capable model", verdicts(items, opened, model, given.misses)))
        print_table(HEADERS, rows)
        checked = list(flagged(read_set(SETS / "replies.jsonl"), opened, model, given.misses))
    print_table(("replies", "flagged", "unchecked", "backed"), checked)


if __name__ == "__main__":
    main()
