"""The geometry of charts. Places are percentages, so that a chart fills any width and its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from itertools import count, pairwise

_MAX_TICKS = 4
_NARROWEST_STRIP = 2.5
_TICK_STEPS = (
    *(timedelta(seconds=seconds) for seconds in (1, 2, 5, 15, 30)),
    *(timedelta(minutes=minutes) for minutes in (1, 2, 5, 15, 30, 60, 120, 180, 360, 720)),
    *(timedelta(days=days) for days in (1, 2, 4, 7, 14, 28, 91, 364)),
)
_SHORTEST_AXIS = timedelta(seconds=2)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    def __call__(self, value: float) -> float:
        if self.high == self.low:
            return 0
        return round(100 * (value - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class TimeAxis:
    first: datetime
    last: datetime
    zone: tzinfo

    @classmethod
    def over(cls, moments: Sequence[datetime], zone: tzinfo) -> "TimeAxis":
        return cls(min(*moments, max(moments) - _SHORTEST_AXIS), max(moments), zone)

    def __call__(self, moment: datetime) -> float:
        return round((moment - self.first) / (self.last - self.first) * 100, 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round times of the user's clock, each with its place."""
        least = (self.last - self.first) / _MAX_TICKS
        step = next((step for step in _TICK_STEPS if step >= least), least)
        first = self.first.astimezone(self.zone)
        midnight = datetime.combine(first.date(), time(), self.zone)
        tick = midnight + (first - midnight) // step * step
        ticks = []
        while tick <= self.last:
            if tick >= self.first:
                ticks.append((self(tick), _tick_label(tick, step)))
            tick += step
        return ticks

    def line(self, points: Sequence[tuple[datetime, float | None]]) -> str:
        """Return an SVG path of shares, each holding until the next. None breaks the line."""
        path, drawn = [], None
        for moment, share in points:
            y = None if share is None else round(100 - 100 * share, 1)
            if y != drawn:
                x = self(moment)
                path.append(f"M{x} {y}" if drawn is None else f"H{x}" if y is None else f"H{x}V{y}")
            drawn = y
        return "".join(path) + (f"H{self(points[-1][0])}" if drawn is not None else "")

    def strips(self, moments: Sequence[datetime]) -> list[tuple[int, float, float]]:
        """Return the index, place and width of strips to hover over, each for the moment at its left edge."""
        edges: list[tuple[int, float]] = []
        for index, moment in enumerate(moments):
            x = self(moment)
            if not edges or x - edges[-1][1] >= _NARROWEST_STRIP:
                edges.append((index, x))
        return [(index, x, round(end - x, 2)) for (index, x), (_, end) in pairwise([*edges, (0, 100)])]


def round_steps(largest: float) -> list[float]:
    """Return a few round numbers from 0 up to *largest*."""
    steps = (factor * 10.0**power for power in count(-3) for factor in (1, 2, 5))
    step = next(step for step in steps if largest / step <= _MAX_TICKS + 1)
    return [step * number for number in range(int(largest / step) + 1)]


def _tick_label(tick: datetime, step: timedelta) -> str:
    if step > timedelta(days=28):
        return f"{tick:%b %Y}"
    if step < timedelta(minutes=1):
        return f"{tick:%H:%M:%S}"
    return f"{tick.day} {tick:%b}" if step >= timedelta(days=1) or tick.time() == time() else f"{tick:%H:%M}"
