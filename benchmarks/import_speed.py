"""`import` beside Python's `csv` and `json.loads` alone, at two sizes, on a simulated log of Novaberg's shape.

python -m benchmarks.import_speed [--rows 1000000] [--rounds 5]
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
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import psutil

from benchmarks.figures import print_table, ratios, spread, verdict
from otel_novaberg.files.entries import COLUMNS
from otel_novaberg.model.settings import Settings
from otel_novaberg.store.embedded import EnginePool, ensure_engine
from otel_novaberg.store.location import locate
from otel_novaberg.store.store import Store

TARGET_RATIO = 4
FLAT_GROWTH = 1.2

_SAMPLE_SECONDS = 0.02
_RATIO = "time beside the baseline, ×"
_MEMORY = "the command's peak memory, MB"
_BASELINE = """
import csv, json, sys
with open(sys.argv[1], newline="", encoding="utf-8") as file:
    rows = csv.reader(file)
    next(rows)
    for row in rows:
        json.loads(row[7])
"""
_WORDS = (
    *("Tomaten", "gießen", "Beet", "morgen", "Schnecken", "Aussaat", "wie", "oft", "soll"),
    *("ich", "die", "Gurken", "düngen", "Blätter", "gelb", "und", "der", "Kohl"),
)
_TONES = ("empathisch", "sachlich", "kreativ", "direkt")
_NODES = ("enricher", "salienz", "db_zugriff", "ei_calc_persist", "kzg_speicher", "gespraechsvektor", "dispatcher")


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    engine_cpu_seconds: float
    engine_peak_mb: float


def simulated_log(rows: int) -> Iterator[tuple[object, ...]]:
    """As the host's log: 4,000 rows a day, 300 bytes a row, half from a background job, 1 in 150 a turn_roh."""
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


def _run(*arguments: object, engine: psutil.Process | None = None) -> Run:
    """Memory is sampled, as the peak that the system reports for a child starts at its parent's."""
    engine_cpu_before = _cpu_seconds(engine)
    peak_mb = engine_peak_mb = 0.0
    started = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        watched = psutil.Process(child.pid)
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            peak_mb, engine_peak_mb = max(peak_mb, _resident_mb(watched)), max(engine_peak_mb, _resident_mb(engine))
            time.sleep(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        _, status, usage = ended
        if status:
            raise SystemExit(f"{' '.join(command)} failed: {child.stderr.read()}")
    engine_cpu = _cpu_seconds(engine) - engine_cpu_before
    return Run(seconds, usage.ru_utime + usage.ru_stime, peak_mb, engine_cpu, engine_peak_mb)


def _cpu_seconds(process: psutil.Process | None) -> float:
    return sum(process.cpu_times()[:2]) if process else 0


def _resident_mb(process: psutil.Process | None) -> float:
    with suppress(psutil.NoSuchProcess):
        return process.memory_info().rss / 2**20 if process else 0
    return 0


def _import(path: Path, rows: int) -> Run:
    """The time includes the command's start and all of ClickHouse's work, but not the making of a new store."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        Store(locate(Settings.load(store=folder))) as store,
    ):
        store.connection.open()
        engine = psutil.Process(ensure_engine(store.location, EnginePool(store.location.home))["pid"])
        run = _run("-m", "otel_novaberg", "import", path, "--store", folder, engine=engine)
        (stored,) = store.connection.rows("SELECT count() AS rows FROM records")
    if stored["rows"] != rows:
        raise SystemExit(f"Of {rows} rows, {stored['rows']} arrived.")
    return run


def _measured(sizes: Sequence[int], rounds: int) -> dict[int, tuple[list[Run], list[Run]]]:
    """For each size, the runs of the baseline and those of the import, taken in turns."""
    runs: dict[int, tuple[list[Run], list[Run]]] = {rows: ([], []) for rows in sizes}
    with tempfile.TemporaryDirectory() as folder:
        paths = {rows: Path(folder, f"{rows}.csv") for rows in sizes}
        for rows, path in paths.items():
            with path.open("w", newline="", encoding="utf-8") as file:
                csv.writer(file, lineterminator="\n").writerows(chain([COLUMNS], simulated_log(rows)))
        for _ in range(rounds):
            for rows, (plain, ours) in runs.items():
                plain.append(_run("-c", _BASELINE, paths[rows]))
                ours.append(_import(paths[rows], rows))
    return runs


def _figures(plain: list[Run], ours: list[Run]) -> dict[str, list[float]]:
    plain_cpu = [run.cpu_seconds for run in plain]
    return {
        "`csv` and `json.loads`, s": [run.seconds for run in plain],
        "`import`, s": [run.seconds for run in ours],
        _RATIO: ratios([run.seconds for run in ours], [run.seconds for run in plain]),
        "the command's CPU time, ×": ratios([run.cpu_seconds for run in ours], plain_cpu),
        "ClickHouse's CPU time, ×": ratios([run.engine_cpu_seconds for run in ours], plain_cpu),
        _MEMORY: [run.peak_mb for run in ours],
        "ClickHouse's peak memory, MB": [run.engine_peak_mb for run in ours],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5, choices=range(2, 100), metavar="2..99")
    options = parser.parse_args()
    sizes = (options.rows // 10, options.rows)
    small, large = (_figures(*runs) for runs in _measured(sizes, options.rounds).values())

    print(f"`import` of simulated rows as CSV, {options.rounds} rounds; median (quartiles).\n")
    print_table(
        ["", *(f"{rows:,} rows" for rows in sizes), "growth, ×"],
        [
            (name, spread(small[name], 1), spread(large[name], 1), spread(ratios(large[name], small[name])))
            for name in large
        ],
    )
    fast = statistics.median(large[_RATIO]) <= TARGET_RATIO
    flat = statistics.median(ratios(large[_MEMORY], small[_MEMORY])) <= FLAT_GROWTH
    print(
        f"At most {TARGET_RATIO} × the time: {verdict(fast)}. Flat memory, at most {FLAT_GROWTH} ×: {verdict(flat)}.\n"
    )


if __name__ == "__main__":
    main()
