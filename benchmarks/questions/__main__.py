"""Scores the search and `check_reply` on the model-labelled questions and replies in `sets/`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import released
from benchmarks.figures import print_table
from benchmarks.questions.pipelines import Pipeline, pipelines
from benchmarks.questions.scoring import DECLINED, RIGHT, WRONG, Item, judged

_BEST = (RIGHT, DECLINED, WRONG)

Verdicts = list[tuple[Item, str]]


def verdicts(items: list[Item], opened: dict[str, Pipeline], *, typed: bool, misses: bool) -> Verdicts:
    found = []
    for item in items:
        asked = item["call"] if typed else item["question"]
        answer = opened[item["pipeline"]].ask(asked) if asked else None
        reading = (item["reading"] if typed else "") or (str(answer.query.ask) if answer and answer.query else "")
        found.append(
            (item, verdict := judged(item, answer and answer.as_dict(), reading, item.get("among") if typed else None))
        )
        if misses and verdict != RIGHT:
            print(f"{verdict}: {item['question']} -> {item['answer']}", *([asked] if typed else []))
            print(f"    {answer.headline} {answer.reading}" if answer else "    no call")
    return found


def of_the_release(items: list[Item]) -> Verdicts:
    with tempfile.TemporaryDirectory() as folder:
        path = os.pathsep.join(map(str, (released.extract(Path(folder, "package")), released.CHECKOUT)))
        printed = subprocess.check_output(
            [sys.executable, "-P", "-m", "benchmarks.questions.released"],
            input=json.dumps([item["question"] for item in items]),
            env=os.environ | {"PYTHONPATH": path},
            text=True,
        )
    # That release does not tell the kind of question that it read, so it gets the reading that suits it best.
    return [
        (
            item,
            min(
                (judged(item, json.loads(line), reading) for reading in ("", "never", "least", "first")),
                key=_BEST.index,
            ),
        )
        for item, line in zip(items, printed.splitlines(), strict=True)
    ]


def row(reader: str, found: Iterable[tuple[Item, str]]) -> tuple[str, ...]:
    counts = Counter((item["type"] == "unanswerable", verdict) for item, verdict in found)
    right, declined, wrong = (counts[False, verdict] for verdict in (RIGHT, DECLINED, WRONG))
    answerable, others = right + declined + wrong, counts[True, RIGHT] + counts[True, WRONG]
    share = f"{right} of {answerable} ({right / answerable:.0%})"
    return reader, share, str(declined), str(wrong), f"{counts[True, WRONG]} of {others}" if others else ""


def flagged(replies: list[Item], items: list[Item], opened: dict[str, Pipeline], misses: bool) -> Iterator[tuple]:
    """Each reply is checked against the answer to the capable model's call for its question."""
    calls = {(item["pipeline"], item["question"]): item["call"] for item in items}
    for is_true in (False, True):
        counts = Counter()
        for reply in (reply for reply in replies if reply["true"] is is_true):
            pipeline = opened[reply["pipeline"]]
            answer = pipeline.ask(calls[reply["pipeline"], reply["question"]] or reply["question"])
            backing = pipeline.searcher.check_reply(reply["reply"], answer)
            counts[result := "flagged" if backing.unbacked else "backed" if backing.share == 1 else "unchecked"] += 1
            if misses and (result == "flagged") is is_true:
                print(f"{is_true}, {result}: {reply['reply']}\n    {answer.headline} {backing}")
        yield ("true" if is_true else "false", *(counts[result] for result in ("flagged", "unchecked", "backed")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "sets")
    parser.add_argument(
        "--tau", type=Path, help="tau-bench's gpt-4o-airline.json. Without it, the airline is left out."
    )
    parser.add_argument("--misses", action="store_true", help="Print each item that goes against its target.")
    given = parser.parse_args()
    with pipelines(given.tau) as opened:
        items, replies = (
            [item for item in map(json.loads, path.read_bytes().splitlines()) if item["pipeline"] in opened]
            for path in (given.folder / "questions.jsonl", given.folder / "replies.jsonl")
        )
        by_model, by_rules = (verdicts(items, opened, typed=typed, misses=given.misses) for typed in (True, False))
        checked = list(flagged(replies, items, opened, given.misses))
    answerable = [(item, verdict) for item, verdict in by_rules if item["type"] != "unanswerable"]
    free = [(item, verdict) for item, verdict in answerable if not item["own_names"]]
    comparable = [(item, verdict) for item, verdict in free if item["pipeline"] == "companion"]
    print_table(
        ("read by", "right", "declined", "wrong", "unanswerable, but answered"),
        [
            row("a capable model", by_model),
            row("the rules", by_rules),
            row("the rules, the pipeline's own names", (each for each in answerable if each[0]["own_names"])),
            row("the rules, free wording", free),
            row("the rules, free wording about the companion", comparable),
            row(f"the same, by {released.VERSION}", of_the_release([item for item, _ in comparable])),
        ],
    )
    print_table(("replies", "flagged", "unchecked", "backed"), checked)


if __name__ == "__main__":
    main()
