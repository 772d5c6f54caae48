"""Records a call of a tool or a model as an integration would, without a framework."""

from otel_novaberg import Decision
from otel_novaberg.model.record import CallStatus, Kind


def call(log, name, status="ok", error=None, *, kind="tool", agent="", tokens=None, about=(), **fields):
    """Record a call in the running turn. *fields* are further ones of its record, such as its evidence."""
    recorder = log.runtime.recorder
    outcome = {"failed": "failed", "waiting": "interrupted"}.get(status)
    ending = Decision(reason=error, outcome=outcome, error_type=fields.pop("error_type", ""))
    fields |= {"input_tokens": tokens, "output_tokens": 1} if tokens else {}
    fields = {"evidence": "declared", "node": "tools" if kind == "tool" else "model", **fields}
    opened = recorder.start(Kind(kind), name, recorder.context_for())
    recorder.end(opened, ending, status=CallStatus(status), agent=agent, about={"about": about}, **fields)
