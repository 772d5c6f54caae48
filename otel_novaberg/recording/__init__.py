"""Turns what an agent does into records. It knows no framework, and an integration uses only the names below.

An integration that follows a framework while it runs makes a `Workflow` for each graph or agent, and a `Run` each
time that it is called. It starts a `NodeSpan` for each step, and within that a `ModelSpan` or `ToolSpan` for each call.
The integration says what happened; this package finds the turn, resumes pauses, masks, cuts and emits the spans.
It also reads what a tool returned. A call outside any run is a `ToolCall`. At set-up, `check_actions` gets the tools.
Before a tool runs, the integration asks its call for a `refusal`, and hands any that it gets to the model.

An integration that is handed a `FinishedSpan` has the `RecordBuilder` make its record, and leaves the owner to
`traces`.
"""

from otel_novaberg.profiles.generic import GraphShape
from otel_novaberg.recording.action_checks import RECORDS_AS, ToolShape, check_actions
from otel_novaberg.recording.builder import RecordBuilder
from otel_novaberg.recording.call_spans import ModelSpan, ToolCall, ToolSpan, refusal_unseen
from otel_novaberg.recording.context import RecordContext, attached, current_record_context, otel_context_for
from otel_novaberg.recording.nodes import NodeSpan
from otel_novaberg.recording.pauses import AskedCall, Pause
from otel_novaberg.recording.recorder import Recorder, is_interruption, treat_as_interruption
from otel_novaberg.recording.results import read_result, subjects_of
from otel_novaberg.recording.runs import Run, TurnSource, Workflow
from otel_novaberg.recording.span_reader import FinishedSpan, record_of
from otel_novaberg.store.rows import with_fields

__all__ = [
    "RECORDS_AS",
    "AskedCall",
    "FinishedSpan",
    "GraphShape",
    "ModelSpan",
    "NodeSpan",
    "Pause",
    "RecordBuilder",
    "RecordContext",
    "Recorder",
    "Run",
    "ToolCall",
    "ToolShape",
    "ToolSpan",
    "TurnSource",
    "Workflow",
    "attached",
    "check_actions",
    "current_record_context",
    "is_interruption",
    "otel_context_for",
    "read_result",
    "record_of",
    "refusal_unseen",
    "subjects_of",
    "treat_as_interruption",
    "with_fields",
]
