"""Converts aware datetimes to exact Unix nanoseconds."""

from datetime import UTC, datetime, timedelta

from otel_novaberg.model.errors import UsageError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Well inside what DateTime64 and a signed 64-bit count of nanoseconds can hold.
END_OF_TIME = datetime(2200, 1, 1, tzinfo=UTC)
END_OF_TIME_NS = int(END_OF_TIME.timestamp()) * 10**9
TICK_NS = 1000  # the store's resolution
MICROSECOND = timedelta(microseconds=1)


def unix_ns(moment: datetime) -> int:
    if not isinstance(moment, datetime):
        raise UsageError(f"A time must be a datetime, not {type(moment).__name__}.")
    if moment.utcoffset() is None:
        raise UsageError(f"The time {moment} has no time zone. Pass an aware datetime, such as datetime.now(UTC).")
    if not EPOCH < moment < END_OF_TIME:
        raise UsageError(f"The time {moment} is not between {EPOCH.year} and {END_OF_TIME.year}.")
    return (moment - EPOCH) // MICROSECOND * 1000


def duration_ns(start_ns: int, end_ns: int) -> int | None:
    """Return the time between two moments, or None for an instant, since zero would pull a node's latency down."""
    return end_ns - start_ns if end_ns > start_ns else None
