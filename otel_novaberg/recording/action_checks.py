"""Checks the declared actions against an agent's tools, as a misspelled one would silently record no subject."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from otel_novaberg.model.errors import UsageError, suggestion
from otel_novaberg.model.profile import RESULT_PREFIX
from otel_novaberg.recording.recorder import Recorder

RECORDS_AS = "__novaberg_tool__"  # the attribute of an instrumented function that holds the name in its rows


class ToolShape(NamedTuple):
    arguments: Collection[str] | None = None  # None if it takes any
    description: str | None = None
    function: object = None  # what a framework's tool runs


def check_actions(recorder: Recorder, tools: Mapping[str, ToolShape], *, are_all: bool) -> None:
    """Refuse an action that names an argument which its tool lacks, and note each action's description for the guard.

    If these *are_all* the tools of an agent, also refuse an action or a required tool that is neither among them nor
    was instrumented earlier. A tool that is an instrumented function must have that function's name.
    """
    for name, tool in tools.items():
        if (own := getattr(tool.function, RECORDS_AS, name)) != name:
            raise UsageError(
                f"The tool {name!r} is the instrumented function {own!r}, so each call would count twice. "
                "Give both one name, or make the tool from the plain function."
            )
    recorder.note_tools(tools)
    for name in sorted(recorder.profile.watched_tools) if are_all and tools else ():
        if name not in recorder.tools_seen and name not in tools:
            role = "action" if name in recorder.profile.actions else "requirement"
            raise UsageError(f"The {role} {name!r} is no tool of this agent. {suggestion(name, tools)}")
    for name, action in recorder.profile.actions.items():
        arguments, description, _ = tools.get(name, ToolShape())
        if description:
            recorder.descriptions[name] = description
        for path in action.about if arguments is not None else ():
            if not path.startswith(RESULT_PREFIX) and (argument := path.partition(".")[0]) not in (arguments or ()):
                raise UsageError(
                    f"The tool {name!r} has no argument {argument!r}. {suggestion(argument, arguments or ())}"
                )
