"""Asks every labelled question, and scores `pipeline_search` beside a keyword search."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.figures import print_table
from benchmarks.probe import history, labels
from benchmarks.probe.scoring import Reply, identity, is_right, keyword_search
from otel_novaberg import connect
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.turns.whole_turn import whole_turn

_HEADERS = ("set", "search", "answerable: right", "wrong, not declined", "unanswerable: answered", "rows not real")


def scores(asked: list[labels.Label], replies: list[Reply], truth: list[history.Turn], stored: list[dict]) -> list[str]:
    judged = [(label, reply, is_right(label, reply, truth)) for label, reply in zip(asked, replies, strict=True)]
    answerable = [(reply, right) for label, reply, right in judged if label.ask != "unanswerable"]
    declined = [right for label, _, right in judged if label.ask == "unanswerable"]
    right = sum(right for _, right in answerable)
    rows = [row for reply in replies for row in reply.rows]
    real = set(map(identity, stored))
    return [
        f"{right} of {len(answerable)} ({right / len(answerable):.0%})",
        str(sum(not right and reply.status in ("found", "none") for reply, right in answerable)),
        f"{declined.count(False)} of {len(declined)}",
        f"{sum(identity(row) not in real for row in rows)} of {len(rows):,}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path, default=sorted((Path(__file__).parent / "questions").iterdir()))
    parser.add_argument("--misses", action="store_true", help="Print each question that is not answered right.")
    given = parser.parse_args()
    truth, table = history.simulate(1, "a"), []
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        connect(folder, "novaberg", timezone=history.ZONE.key, retention_days=36_500) as log,
    ):
        history.record(log, history.PAIR, truth)
        history.record(log, history.OTHER_PAIR, history.simulate(2, "b"))
        log.flush(60)
        stored = [
            row | {"turn_id": turn.id}
            for turn in truth
            for row in whole_turn(log.runtime.store, turn.id, history.PAIR).report()["records"]
        ]
        searcher = Searcher(log.runtime, clock=lambda: history.NOW)
        for path in given.sets:
            asked, replies = labels.read(path), []
            for label in asked:
                answer = searcher.search(label.question, history.PAIR)
                replies.append(Reply(answer.status, answer.rows, answer.matches, answer.counts, answer.never_used))
                if given.misses and not is_right(label, replies[-1], truth):
                    print(" | ".join(vars(label).values()), f"\n    {answer.headline[:160]} {answer.reading}")
            baseline = [keyword_search(label.question, stored) for label in asked]
            table.append((path.stem, "pipeline_search", *scores(asked, replies, truth, stored)))
            table.append((path.stem, "keywords", *scores(asked, baseline, truth, stored)))
    print_table(_HEADERS, table)


if __name__ == "__main__":
    main()
