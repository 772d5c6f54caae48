"""Checks the calls that a host makes by hand."""

from collections.abc import Mapping

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Art, Decision, Kind, member
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.support.ids import checked_id


def decide(
    recorder: Recorder, node: object, decision: Decision, *, art: object, content: object, turn_id: object, pair: object
) -> None:
    for name, example in (("choice", "'warm'"), ("unchosen", "'idle'"), ("offered", "['warm', 'plain']")):
        if not isinstance(given := getattr(decision, name), Mapping):
            raise UsageError(f"The {name} is a mapping, such as {{'tone': {example}}}, not {type(given).__name__}.")
    step = checked_id(node, "node", recorder.settings.limits)
    kind_of_entry = member(Art, art)
    recorder.instant(
        recorder.context_for(turn_id, pair), Kind.DECISION, step, decision, art=kind_of_entry, content=content
    )


def enter(
    recorder: Recorder, art: object, node: object, content: object, *, source: object, turn_id: object, pair: object
) -> None:
    kind_of_entry = member(Art, art)
    step = checked_id(node, "node", recorder.settings.limits)
    recorder.entry(recorder.context_for(turn_id, pair), kind_of_entry, step, content, source=source)
