"""Turns what an agent does into records. It knows no framework, and an integration uses only the names below.

An integration that follows a framework while it runs makes a `Workflow` for each graph or agent, and a `Run` each
time that it is called. A run starts a `NodeSpan` for each step, and that starts a `ToolSpan` for each tool call. The
integration says what happened; this package finds the turn, resumes pauses, masks, cuts and emits the spans.

An integration that is handed finished spans maps their attributes to ours and calls `record_finished_span`.
"""

from otel_novaberg.profiles.generic import GraphShape
from otel_novaberg.recording.recorder import Recorder, ending_for_error, treat_as_interruption
from otel_novaberg.recording.runs import NodeSpan, Run, ToolSpan, TurnSource, Workflow
from otel_novaberg.recording.span_reader import record_finished_span

__all__ = [
    "GraphShape",
    "NodeSpan",
    "Recorder",
    "Run",
    "ToolSpan",
    "TurnSource",
    "Workflow",
    "ending_for_error",
    "record_finished_span",
    "treat_as_interruption",
]
