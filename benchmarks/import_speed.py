"""`import` beside Python's `csv` and `json.loads` alone, at two sizes, on a simulated log of Novaberg's shape.

python -m benchmarks.import_speed [--rows 1000000] [--rounds 3]
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from otel_novaberg.ingest.entries import COLUMNS

TARGET_RATIO = 4

_BASELINE = """
import csv, json, sys
with open(sys.argv[1], newline="", encoding="utf-8") as file:
    rows = csv.reader(file)
    next(rows)
    for row in rows:
        json.loads(row[7])
"""
_WORDS = (
    "Tomaten gießen Beet morgen Schnecken Aussaat wie oft soll ich die Gurken düngen Blätter gelb und der Kohl".split()
)
_TONES = ("empathisch", "sachlich", "kreativ", "direkt")
_NODES = ("enricher", "salienz", "db_zugriff", "ei_calc_persist", "kzg_speicher", "gespraechsvektor", "dispatcher")


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    output: str


def simulated_log(rows: int) -> Iterator[tuple[object, ...]]:
    """As in the host's log: 4,000 rows a day, about 300 bytes a row, half from a background job, 1 in 150 a turn_roh."""
    rng = random.Random(1)
    start = datetime.now(UTC) - timedelta(days=rows / 4000)
    entries = (entry for _ in range(rows) for entry in (_turn(rng) if rng.random() < 0.12 else _job(rng)))
    for number, (turn_id, span_id, node, art, content) in zip(range(1, rows + 1), entries, strict=False):
        moment = start + timedelta(seconds=21.6 * (number - rng.random()))
        inhalt = json.dumps(content, ensure_ascii=False)
        yield number, f"{moment:%F %T.%f}+00", turn_id, span_id, "character", node, art, inhalt, "ada", "nova"


def _turn(rng: random.Random) -> Iterator[tuple[object, ...]]:
    turn_id = f"{rng.getrandbits(128):032x}"
    for node in _NODES:
        yield from _node_run(rng, turn_id, node, entries=5)
    yield turn_id, None, "gespraechsvektor", "berechnung", {"schritt": "landschaft", "cluster": "werkstatt"}
    halves = {
        half: {"tone": rng.choice(_TONES), "emotion": "freude", "arousal": 0.4, "intent": "personal", "mode": "alltag"}
        | {"language_style": "locker", "relationship_dynamic": "vertrauen", "prompt_topic": _sentence(rng, 2)}
        for half in ("user_emotion", "nova_emotion")
    }
    texts = {"user_prompt": _sentence(rng, 15), "response": f'{_sentence(rng, 30)}\n"{_sentence(rng, 10)}"'}
    yield turn_id, None, "dispatcher", "turn_roh", {"herkunft": "nutzer_turn", **texts, **halves}


def _job(rng: random.Random) -> Iterator[tuple[object, ...]]:
    return _node_run(rng, f"kzg:ada:nova:{rng.getrandbits(40)}", "synapsen_promotion", entries=4)


def _node_run(rng: random.Random, turn_id: str, node: str, *, entries: int) -> Iterator[tuple[object, ...]]:
    span_id = uuid.UUID(int=rng.getrandbits(128))
    yield turn_id, span_id, node, "span_start", {}
    for _ in range(entries):
        content = {"schritt": rng.choice(("bewertung", "formel", "segmentierung")), "salienz": round(rng.random(), 4)}
        content |= {f"wert_{place}_count": rng.randrange(900) for place in range(rng.randrange(2, 9))}
        content |= {"gekappt": rng.random() < 0.1, "gewicht": rng.random()}
        if rng.random() < 0.2:
            content |= {"segment_kurz": _sentence(rng, 9), "themen": [_sentence(rng, 2)]}
        yield turn_id, span_id, node, rng.choice(("eingang", "berechnung", "switch", "db_write")), content
    yield turn_id, span_id, node, "span_end", {}


def _sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, k=words))


def _run(*arguments: object) -> Run:
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed.")
    peak_mb = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_mb, output)


def _import(path: Path, rows: int) -> Run:
    """The time includes the command's start and all of ClickHouse's work, but not the making of a new store."""
    with tempfile.TemporaryDirectory() as store:
        _run("-m", "otel_novaberg", "sql", "SELECT 1", "--store", store)
        run = _run("-m", "otel_novaberg", "import", path, "--store", store, "--json")
        stored = _run("-m", "otel_novaberg", "sql", "SELECT count() AS n FROM records", "--store", store, "--json")
    if not json.loads(run.output)["imported"] == json.loads(stored.output)[0]["n"] == rows:
        raise SystemExit(f"Not all {rows} rows arrived: {run.output}")
    return run


def _spread(values: list[float]) -> str:
    return f"{statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    sizes = (options.rows // 10, options.rows)
    runs: dict[int, list[tuple[Run, Run]]] = {rows: [] for rows in sizes}
    with tempfile.TemporaryDirectory() as folder:
        paths = {rows: Path(folder, f"{rows}.csv") for rows in sizes}
        for rows, path in paths.items():
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerow(COLUMNS)
                csv.writer(file).writerows(simulated_log(rows))
        for _ in range(options.rounds):
            for rows, path in paths.items():
                runs[rows].append((_run("-c", _BASELINE, path), _import(path, rows)))

    print("Simulated rows; median (least to most). CPU and memory are the command's, without ClickHouse.")
    for rows, pairs in runs.items():
        print(f"{rows:,} rows")
        print(f"  csv and json.loads   {_spread([plain.seconds for plain, _ in pairs])} s")
        print(f"  import               {_spread([ours.seconds for _, ours in pairs])} s")
        print(f"  ratio                {_spread([ours.seconds / plain.seconds for plain, ours in pairs])} ×")
        print(f"  ratio of CPU time    {_spread([ours.cpu_seconds / plain.cpu_seconds for plain, ours in pairs])} ×")
        print(f"  peak memory          {_spread([ours.peak_mb for _, ours in pairs])} MB")
    growth = [(small, large) for (_, small), (_, large) in zip(*runs.values(), strict=True)]
    print("Ten times the rows")
    print(f"  time                 {_spread([large.seconds / small.seconds for small, large in growth])} ×")
    print(f"  memory               {_spread([large.peak_mb / small.peak_mb for small, large in growth])} ×")
    ratio = statistics.median(ours.seconds / plain.seconds for plain, ours in runs[options.rows])
    print(f"Target, at most {TARGET_RATIO} ×: {'met' if ratio <= TARGET_RATIO else 'missed'}")


if __name__ == "__main__":
    main()
