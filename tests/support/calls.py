"""Records a call of a tool or a model as an integration would, without a framework."""

from otel_novaberg import Decision
from otel_novaberg.model.record import CallStatus, Kind


def call(log, name, status="ok", error=None, *, kind="tool", agent="", tokens=None):
    """Record a call in the running turn."""
    recorder = log.runtime.recorder
    ending = Decision(reason=error, outcome={"failed": "failed", "waiting": "interrupted"}.get(status))
    usage = {"input_tokens": tokens, "output_tokens": 1} if tokens else {}
    opened = recorder.start(Kind(kind), name, recorder.context_for())
    recorder.end(
        opened, ending, status=CallStatus(status), agent=agent, node="tools" if kind == "tool" else "model", **usage
    )
