"""Matches the rows of an import with those that the bridge recorded, one to one."""

from bisect import bisect_left
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence

from otel_novaberg.files.incoming import Incoming

# Both times come from the host's clock, but a spreadsheet drops the seconds.
_SAME_MOMENT_US = 61_000_000
# Equal entries lie close together in a file, so the oldest matches can be forgotten and memory stays flat.
_MAX_REMEMBERED = 100_000


class Overlap:
    """Remembers, for one file, which bridged rows have found their twin."""

    def __init__(self) -> None:
        self._twins: OrderedDict[int, str] = OrderedDict()

    def twins(self, rows: Sequence[Incoming], bridged: Iterable[tuple[str, int, int]]) -> set[str]:
        """Return the identities of the *rows* that *bridged* (entry key, span id, time) already stands for."""
        by_key: defaultdict[str, list[Incoming]] = defaultdict(list)
        for row in sorted(rows, key=_time):
            by_key[row.entry_key].append(row)
        found = set()
        for key, span_id, time_us in bridged:
            if (twin := self._twins.get(span_id)) is None and (twin := _take_nearest(by_key[key], time_us)):
                self._twins[span_id] = twin
                if len(self._twins) > _MAX_REMEMBERED:
                    self._twins.popitem(last=False)
            if twin:
                found.add(twin)
        return found


def _take_nearest(equal: list[Incoming], time_us: int) -> str | None:
    after = bisect_left(equal, time_us, key=_time)
    near = [place for place in (after - 1, after) if 0 <= place < len(equal)]
    if not near:
        return None
    place = min(near, key=lambda place: abs(equal[place].time_us - time_us))
    # A turn id without a digit is the name of a job, which logs the same entry day after day.
    names_one_turn = any(map(str.isdigit, equal[place].turn_id))
    return (
        equal.pop(place).identity if names_one_turn or abs(equal[place].time_us - time_us) < _SAME_MOMENT_US else None
    )


def _time(row: Incoming) -> int:
    return row.time_us
