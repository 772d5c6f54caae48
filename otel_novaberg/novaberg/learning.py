"""Learns from the messages that Nova's Salienz has marked, once the reply is out, and tells the user what changed."""

import asyncio
import json
import threading
from collections import deque
from functools import partial

from otel_novaberg.log import PipelineLog
from otel_novaberg.novaberg.background import Background
from otel_novaberg.novaberg.hooks import Hook, HostCall, State, host_name, is_an_experiment, pair_in
from otel_novaberg.reflection.rules.messages import exact_answer, exact_feedback
from otel_novaberg.support.dotted_paths import value_at

_MARKS = frozenset({"feedback_geben", "anweisung", "widerspruch"})
_KEEP_INSTRUCTIONS = ("direktiven", "charakter_identitaet")  # the host's own agents for that
_TAKEN = ("abgeschlossen", "rueckfrage", "dismissed")
_CLIENTS = "api.websocket"
_REMEMBERED_TURNS = 100
_LEARNED = "learned from"


class LearningHooks:
    """The hooks that learn from a user's message. Without a model, only the exact phrases of feedback are read."""

    def __init__(self, log: PipelineLog, background: Background) -> None:
        self._log = log
        log.runtime.learns_from_each_message = False
        self._background = background
        self._send = host_name(_CLIENTS, "broadcast")
        self._clients = host_name(_CLIENTS, "aktive_verbindungen")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()  # guards the three fields below
        self._seen: deque[tuple[object, ...]] = deque(maxlen=_REMEMBERED_TURNS)
        self._untold: dict[tuple[str, str], list[str]] = {}
        self._asked: set[tuple[str, str]] = set()  # whose next message may be an answer to us

    def hooks(self) -> list[Hook]:
        return [
            Hook("graph.base", "dispatch", _LEARNED, before=self._note_message),
            # The host calls this on its event loop, once it has sent the reply.
            Hook("services.event_consumer", "turn_beenden", _LEARNED, before=self._after_delivery),
        ]

    def _note_message(self, call: HostCall) -> None:
        state, pair = call.state, pair_in(call.state)
        if not _answers_the_user(state) or is_an_experiment(self._log, state):
            return
        with self._lock:
            if state.get("turn_id") and (*pair, state["turn_id"]) in self._seen:
                return
            self._seen.append((*pair, state.get("turn_id")))
            may_answer_us = pair in self._asked
            self._asked.discard(pair)
        message = state["user_prompt"]
        # The state's own list falls back on the marks of an earlier message.
        is_marked = not _MARKS.isdisjoint(state["event_payload"].get("user_intentionen") or ())
        is_for_us = exact_answer(message, ()) or ((is_marked or may_answer_us) and not _is_kept_by_the_host(state))
        if exact_feedback(message) or (is_for_us and self._log.runtime.language_model):
            self._background.submit(state, partial(self._learn, message, pair))

    def _learn(self, message: str, pair: tuple[str, str]) -> None:
        result = self._log.feedback(pair, message) if exact_feedback(message) else self._log.learn(message, pair)
        if result.tell:
            with self._lock:
                self._untold.setdefault(pair, []).append(result.tell)
            self._tell(pair)

    def _after_delivery(self, call: HostCall) -> None:
        self._loop = asyncio.get_running_loop()
        self._tell((call.arguments["user_id"], call.arguments["character_id"]))

    def _tell(self, pair: tuple[str, str]) -> None:
        """Send what the user must hear as a message of Nova's. With no client connected, it follows the next reply."""
        with self._lock:
            if not (self._loop and self._clients.get(pair[0]) and (sentences := self._untold.pop(pair, None))):
                return
            if "?" in sentences[-1]:
                self._asked.add(pair)
        message = {"typ": "character_response", "reiz_herkunft": "eigener_impuls", "nachricht": " ".join(sentences)}
        asyncio.run_coroutine_threadsafe(self._send(pair[0], json.dumps(message), character_id=pair[1]), self._loop)


def _answers_the_user(state: State) -> bool:
    """Whether this run replies to a new message of the user, and is neither Nova's own impulse nor a retry."""
    payload = state.get("event_payload") or {}
    is_novas = payload.get("reiz_herkunft") == "eigener_impuls" or payload.get("thinker_unsicher_retry")
    is_a_reply = state.get("graph_rolle") == "character" and state.get("event_source") == "user"
    return is_a_reply and not is_novas and bool(state.get("user_prompt"))


def _is_kept_by_the_host(state: State) -> bool:
    return any(
        value_at(result, "agent_name") in _KEEP_INSTRUCTIONS and value_at(result, "status") in _TAKEN
        for result in state.get("agent_results") or ()
    )
