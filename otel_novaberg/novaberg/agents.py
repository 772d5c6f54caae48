"""Records each run of one of Nova's agents as a call, with its true status, and answers "did you do it?" from those."""

import re
import threading
from collections.abc import Mapping
from typing import Any

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import NO_DECISION, TOOL_ERROR, CallStatus, Decision, Kind, NotRun
from otel_novaberg.novaberg.hooks import Hook, HostCall, State, pair_in
from otel_novaberg.search.answer import Answer
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.error_text import Failure

# For each agent that writes: what it keeps, and the verb for making one.
_WRITERS = {
    "timeline": ("termin", "eintragen"),
    "notizen": ("notiz", "anlegen"),
    "direktiven": ("direktive", "anlegen"),
    "charakter_identitaet": ("charakterzug", "anlegen"),
    "dateien_wurzeln": ("ordner", "freigeben"),
}
_CHANGE, _DELETE, _READ = "aendern", "loeschen", "lesen"
_REQUEST = "auftrag"  # of a run that ended before the agent had decided what was asked of it
_UNDECIDED = ("", "agent", "resume", "rejected")
_NOT_RUN = {"abgelehnt": NotRun.BLOCKED, "rejected": NotRun.BLOCKED, "dismissed": NotRun.REJECTED}
_ASKED_OPERATIONS = {
    **dict.fromkeys(("eingetragen", "angelegt", "gespeichert"), "create"),
    **dict.fromkeys(("verschoben", "geändert"), "update"),
    "gelöscht": "delete",
}
_ASKED_AGENTS = {"termin": "timeline", "notiz": "notizen"}
_QUESTION = re.compile(
    rf"hast du (?:den|meinen|die|meine) ({'|'.join(_ASKED_AGENTS)}) (?:schon |jetzt |wirklich )?"
    rf"({'|'.join(_ASKED_OPERATIONS)})\??"
)
_RECORDED = "recorded as a call"

# They declare no subject, since the title of an appointment is the user's private text.
ACTIONS: Mapping[str, Action] = {
    f"{thing}_{verb}": Action() for thing, create in _WRITERS.values() for verb in (create, _CHANGE, _DELETE, _REQUEST)
}


def call_hooks(log: PipelineLog) -> list[Hook]:
    """Return the hooks that record the runs."""
    recorder = log.runtime.recorder
    run = threading.local()  # the node calls its agent in its own thread

    def begin(call: HostCall) -> None:
        agent, run.operation = call.state.get("agent_name"), ""
        run.span = recorder.start(Kind.TOOL, agent, recorder.context_for()) if agent else None

    def note_operation(_: HostCall, outcome: Any) -> Any:
        """Note the operation from the agent's last state, as its result does not say whether it read or wrote."""
        run.operation = value_at(outcome, "parameter.action") or ""
        return outcome

    def end(call: HostCall, update: Any) -> Any:
        if span := vars(run).pop("span", None):
            results = update.get("agent_results", [])[len(call.state.get("agent_results", [])) :]
            result = results[-1] if results else None
            span.step = _tool(span.step, run.operation, result, call.state)
            status, ending = _ending(log, span.step, result)
            recorder.note_tools([span.step])
            recorder.end(span, ending, node=span.where.step, status=status, evidence=recorder.evidence_for(span.step))
        return update

    return [
        Hook("graph.base", "agent_dispatch_node", _RECORDED, before=begin, after=end),
        Hook("agents.base", "BaseAgent.invoke", _RECORDED, after=note_operation),
    ]


def answer_on_last_request(log: PipelineLog, state: State) -> Answer | None:
    """Answer "Hast du den Termin eingetragen?" from the last request for one, or return None for any other message.

    Over a longer period, an earlier appointment would answer for the one that was declined.
    """
    if not (asked := _question_in(state)) or not ACTIONS.keys() <= log.runtime.profile.actions.keys():
        return None
    agent, operation = _ASKED_AGENTS[asked[1]], _ASKED_OPERATIONS[asked[2]]
    tools, pair = [_name(agent, operation), _name(agent, "")], pair_in(state)
    requests = log.search({"where": [{"tool": tools, "status": list(CallStatus)}]}, pair)
    if not requests.rows:
        return requests
    last = max(requests.rows, key=lambda row: row["time"])
    return log.search({"where": [{"tool": [last["tool"]], "status": ["ok"]}], "turn_id": last["turn_id"]}, pair)


def _question_in(state: State) -> re.Match[str] | None:
    return _QUESTION.fullmatch(" ".join((state.get("user_prompt") or "").lower().split()))


def _tool(agent: str, operation: str, result: object, state: State) -> str:
    """Return the tool name for an agent's run. Creating a duplicate, or a "did you do it?", counts as a read."""
    is_there = operation == "create" and value_at(result, "schritte.-1.ergebnis") == "duplikat"
    only_reads = is_there or (operation in _UNDECIDED and _question_in(state))
    return _name(agent, "read" if only_reads else operation) if agent in _WRITERS else agent


def _name(agent: str, operation: str) -> str:
    thing, create = _WRITERS[agent]
    verbs = {"read": _READ, "create": create, "delete": _DELETE} | dict.fromkeys(_UNDECIDED, _REQUEST)
    return f"{thing}_{verbs.get(operation, _CHANGE)}"


def _ending(log: PipelineLog, tool: str, result: object) -> tuple[CallStatus, Decision]:
    status = str(value_at(result, "status"))
    if status in _NOT_RUN:
        return CallStatus.NOT_RUN, Decision(reason=_NOT_RUN[status])
    if status == "fehler":
        failure = Failure(TOOL_ERROR, str(value_at(result, "fehler")))
        return CallStatus.FAILED, log.runtime.recorder.ending_for_failure(failure)
    if status != "abgeschlossen":
        return CallStatus.WAITING if status == "rueckfrage" else CallStatus.UNKNOWN, NO_DECISION
    if tool not in ACTIONS:
        return CallStatus.OK, NO_DECISION
    # An agent also calls its run finished when the user has said no, or when it cannot find what it wrote.
    writes = [step for step in getattr(result, "schritte", ()) if value_at(step, "node") == "ausfuehren"]
    if not writes:
        return CallStatus.NOT_RUN, Decision(reason=NotRun.REJECTED)
    return CallStatus.UNKNOWN if writes[-1].get("verifiziert") is False else CallStatus.OK, NO_DECISION
