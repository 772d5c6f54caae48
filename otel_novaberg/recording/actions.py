"""Holds the declared actions against an agent's tools, as a misspelled one would record no subject in silence."""

from collections.abc import Collection, Mapping

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.recording.recorder import Recorder
from otel_novaberg.recording.results import RESULT_PREFIX

Tools = Mapping[str, Collection[str] | None]  # each tool's arguments, or None if it takes any


def check_actions(recorder: Recorder, tools: Tools, *, are_all: bool) -> None:
    """Refuse an action that names an argument which its tool lacks.

    If these *are_all* the tools of an agent, also refuse one that names neither them nor a tool instrumented earlier.
    """
    recorder.note_tools(tools)
    for name, action in recorder.profile.actions.items():
        if are_all and tools and name not in recorder.tools_seen and name not in tools:
            raise UsageError(f"The action {name!r} is no tool of this agent. {suggestion(name, tools)}")
        if (arguments := tools.get(name)) is None:
            continue
        for path in action.about:
            if not path.startswith(RESULT_PREFIX) and (argument := path.partition(".")[0]) not in arguments:
                raise UsageError(f"The tool {name!r} has no argument {argument!r}. {suggestion(argument, arguments)}")
