"""Intentions: their strength and evidence, and the measures of whether any of it works."""

from collections import defaultdict
from collections.abc import Sequence

from starlette.exceptions import HTTPException
from starlette.responses import Response

from otel_novaberg.reflection.rules.intention import RESTS_BELOW
from otel_novaberg.store.connection import Row
from otel_novaberg.web.page.charts import Scale, TimeAxis
from otel_novaberg.web.page.frame import Visit

_MAX_ROWS = 100


def show_list(visit: Visit) -> Response:
    panels = visit.panels("intentions", "strength", "effects", "topic_counts", "topics", "backing", limit=_MAX_ROWS)
    moments = [row["at"] for row in panels["strength"]]
    return visit.render(
        "page/intentions.html",
        **panels,
        axis=TimeAxis.over(moments, visit.runtime.settings.zone) if moments else None,
        rests_below=RESTS_BELOW,
        experiments=_by_experiment(panels["effects"]),
    )


def show_one(visit: Visit) -> Response:
    wanted = visit.query.get("id", "")
    panels = visit.panels("intentions", "strength", "evidence", "intention_changes", intention=wanted, limit=_MAX_ROWS)
    if not (found := [row for row in panels["intentions"] if row["intention"] == wanted]):
        raise HTTPException(404, f"This pair has no intention {wanted[:40]!r}.")
    points = [(row["at"], row["strength"]) for row in panels["strength"] if row["intention"] == wanted]
    return visit.render(
        "page/intention.html",
        rule=found[0],
        evidence=panels["evidence"],
        changes=panels["intention_changes"],
        points=points,
        axis=TimeAxis.over([at for at, _ in points], visit.runtime.settings.zone) if points else None,
        rests_below=RESTS_BELOW,
    )


def _by_experiment(effects: Sequence[Row]) -> list[tuple[list[Row], Scale]]:
    """Each experiment measures its own quantity, so each has its own scale, with 0 in the middle."""
    grouped = defaultdict(list)
    for row in effects:
        grouped[row["experiment_id"]].append(row)
    return [(rows, _around_zero(rows)) for rows in grouped.values()]


def _around_zero(effects: Sequence[Row]) -> Scale:
    reach = max(abs(row[name] or 0) for row in effects for name in ("effect", "low", "high")) or 1
    return Scale(-1.1 * reach, 1.1 * reach)
