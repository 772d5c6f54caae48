"""Migrates the spans that `serve` kept in files of their own, up to format 2, while they waited for their root."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from otel_novaberg.integrations.genai.spans import ended_span
from otel_novaberg.integrations.genai.step import SpanStep
from otel_novaberg.runtime import Runtime
from otel_novaberg.support.error_text import Failure
from otel_novaberg.support.faults import report

_FOLDER = "waiting-spans"


def take_over_waiting_spans(runtime: Runtime) -> None:
    """Move the spans in the store's `waiting-spans` folder to the spool."""
    if not runtime.shipper:
        return
    for path in (runtime.location.home / _FOLDER).glob("*.json"):
        try:
            with suppress(FileNotFoundError):  # another process has taken it
                for step in map(_step_of, json.loads(path.read_bytes())):
                    runtime.shipper.submit_span(ended_span(step, runtime.recorder))
                if runtime.shipper.spool.seal():
                    path.unlink()
        except (ValueError, KeyError, TypeError, OSError) as error:
            report(f"The spans in {path} cannot be read, and stay there", error)


def _step_of(kept: dict[str, Any]) -> SpanStep:
    step = msgspec.convert(kept | {"failure": None}, SpanStep)
    step.failure = Failure.reported(kept["failure"][0], "") if kept["failure"] else None  # the files have no messages
    return step
