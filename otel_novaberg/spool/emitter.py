"""Starts and ends our spans. They join the host's current trace, and no sampler or limit of the SDK applies to them."""

import os
import time
from dataclasses import dataclass
from functools import partial

from opentelemetry.sdk.resources import SERVICE_NAME, Resource
from opentelemetry.trace import INVALID_SPAN_CONTEXT, SpanContext

from otel_novaberg.model.record import Record, Stamp
from otel_novaberg.spool import otlp_lines
from otel_novaberg.spool.shipper import EXIT_SECONDS, Shipper, close_shippers
from otel_novaberg.spool.store_shipper import StoreShipper
from otel_novaberg.store.rows import to_line
from otel_novaberg.support.faults import report
from otel_novaberg.support.text import encodable
from otel_novaberg.support.times import duration_ns
from otel_novaberg.traces.span import Span


@dataclass(slots=True)
class StartedSpan:
    """A span under way. *ids* carry the flags and the state of the host's trace."""

    ids: SpanContext
    parent_span_id: int = 0
    time_ns: int = 0
    link: SpanContext | None = None


class SpanEmitter:
    """Hands each ended span to the store's *shipper* and to *otlp*; either may be absent."""

    def __init__(self, shipper: StoreShipper | None, otlp: Shipper | None) -> None:
        self.shipper, self._otlp = shipper, otlp
        self.shippers = [way_out for way_out in (shipper, otlp) if way_out]
        self._discarded = False
        self._resource = Resource.create()
        self.service = encodable(str(self._resource.attributes[SERVICE_NAME]))
        self._disabled = sdk_disabled()

    def start(self, above: SpanContext, time_ns: int, link: SpanContext | None) -> StartedSpan:
        """Start a span under the one with the ids *above*. If those are invalid, it begins a trace."""
        if self._disabled:
            return StartedSpan(INVALID_SPAN_CONTEXT)
        if not above.is_valid:
            return StartedSpan(SpanContext(_new_id(16), _new_id(8), False, otlp_lines.SAMPLED), 0, time_ns, link)
        ids = SpanContext(above.trace_id, _new_id(8), False, above.trace_flags, above.trace_state)
        return StartedSpan(ids, above.span_id, time_ns, link)

    def end(self, started: StartedSpan, record: Record, time_ns: int) -> None:
        stamp = Stamp(
            trace_id=started.ids.trace_id,
            span_id=started.ids.span_id,
            parent_span_id=started.parent_span_id,
            time_ns=started.time_ns,
            duration_ns=duration_ns(started.time_ns, time_ns),
            service=self.service,
        )
        self.store(stamp, record)
        if self._otlp:
            line = partial(otlp_lines.line_of, stamp, record, self._resource, started.ids.trace_state, started.link)
            self._otlp.submit(line, record.pair, stamp.time_ns)
        elif not (self.shipper or self._disabled):
            report("Records go nowhere, as there is neither a store nor OTLP. Set OTEL_EXPORTER_OTLP_ENDPOINT")
            self._discarded = True

    def store(self, stamp: Stamp, record: Record) -> None:
        """Hand a record to the store alone. That suits a span of the host's, whose own exporter sends it on."""
        if self.shipper:
            self.shipper.submit(partial(to_line, stamp, record), record.pair, stamp.time_ns)

    def store_span(self, span: Span) -> None:
        """Hand another instrumentation's span to the store, which finds its owner and makes its rows."""
        if self.shipper:
            self.shipper.submit_span(span)

    def flush(self, timeout_seconds: float) -> bool:
        deadline = time.monotonic() + timeout_seconds
        flushed = [shipper.flush(max(deadline - time.monotonic(), 0)) for shipper in self.shippers]
        return all(flushed) and not self._discarded

    def close(self) -> None:
        close_shippers(self.shippers, EXIT_SECONDS)


def sdk_disabled() -> bool:
    return os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"


def _new_id(size: int) -> int:
    """Draw an id from the system. The SDK draws them from `random`, so a host that seeds it would repeat them."""
    return int.from_bytes(os.urandom(size)) or 1
