"""Fills a store with a simulated year, in our layout and in the Collector's."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from otel_novaberg import PipelineLog
from otel_novaberg.demo import Companion, play_history

# Short of the 365 days that retention keeps.
PERIOD = timedelta(days=362)

_TEMPLATES = 200
_SPANS_AT_ONCE = 250_000


def sql(name: str) -> str:
    return (Path(__file__).parent / "sql" / f"{name}.sql").read_text(encoding="utf-8")


def fill(log: PipelineLog, spans: int, pairs: int, *, with_collector: bool = True) -> None:
    play_history(Companion(log, steered=False), turns=_TEMPLATES)
    log.flush(120)
    engine = log.runtime.store.connection
    engine.raw(sql("templates"))
    spans_a_turn = engine.rows("SELECT count() AS spans FROM templates")[0]["spans"] / _TEMPLATES
    tables = [row["table"] for row in engine.rows(sql("bytes")) if row["table"] not in ("events", "schema_migrations")]
    for table in tables:
        engine.raw(f"TRUNCATE TABLE {table}")
    engine.raw(sql("collector_table"))
    turns, at_once = round(spans / spans_a_turn), round(_SPANS_AT_ONCE / spans_a_turn)
    start, gap = datetime.now(UTC) - PERIOD - timedelta(hours=1), PERIOD / turns
    shape = {"start": start, "gap_us": gap // timedelta(microseconds=1), "pairs": pairs, "templates": _TEMPLATES}
    many_days = {"max_partitions_per_insert_block": 0}
    for first in range(0, turns, at_once):
        engine.raw(sql("fill"), shape | {"first": first, "turns": min(at_once, turns - first)})
        stretch = {"since": start + first * gap, "until": start + (first + at_once) * gap}
        if with_collector:
            engine.raw(sql("collector_fill"), stretch, many_days)
    # Both layouts at their best: one part for each partition.
    for table in (*tables, "collector"):
        engine.raw(f"OPTIMIZE TABLE {table} FINAL", settings={"optimize_skip_merged_partitions": 1})
