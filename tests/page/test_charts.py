"""Geometry and spelling, at their edges."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from otel_novaberg.web.page import formats
from otel_novaberg.web.page.charts import TimeAxis
from otel_novaberg.web.page.waterfall import waterfall

START = datetime(2026, 3, 28, 22, 58, 57, tzinfo=UTC)  # the night on which Berlin's clocks go forward


@pytest.mark.parametrize("seconds", [0, 9, 200, 7 * 3600, 3 * 86400, 40 * 86400, 900 * 86400, 9000 * 86400])
def test_an_axis_of_any_length_has_a_few_ticks_inside_it(seconds):
    ticks = TimeAxis.over([START, START + timedelta(seconds=seconds)], ZoneInfo("Europe/Berlin")).ticks

    assert 1 <= len(ticks) == len({label for _, label in ticks}) <= 5
    assert all(0 <= place <= 100 for place, _ in ticks)


def test_a_gap_breaks_the_line_and_is_not_drawn_as_zero():
    moments = [START + timedelta(hours=hours) for hours in range(5)]

    line = TimeAxis.over(moments, UTC).line(list(zip(moments, [0.5, None, 0.25, 0, 0], strict=True)))

    assert line == "M0.0 50.0H25.0M50.0 75.0H75.0V100H100.0"


def test_spans_that_name_each_other_as_parents_are_all_shown():
    spans = [
        {"span_id": own, "parent_span_id": parent, "time": START, "duration_ns": None}
        for own, parent in (("a", "b"), ("b", "a"), ("c", "gone"))
    ]

    assert [(bar.span["span_id"], bar.depth) for bar in waterfall(spans).bars] == [("c", 0), ("a", 0), ("b", 1)]


@pytest.mark.parametrize(
    ("value", "is_share", "spelled"),
    [(None, True, "–"), (0, True, "0"), (0.004, True, "+0.4"), (-0.25, True, "−25.0"), (-1.2345, False, "−1.23")],
)
def test_an_effect_has_its_sign(value, is_share, spelled):
    assert formats.signed(value, is_share) == spelled


@pytest.mark.parametrize(
    ("content", "line"), [('{"grund":"json","n":2}', "grund: json · n: 2"), ('{"cut', '{"cut'), ("[1]", "[1]")]
)
def test_content_is_spelled_in_a_line(content, line):
    assert formats.in_a_line(content) == line
