"""Learns from the messages that Nova's Salienz has marked, once the reply is out, and tells the user what changed."""

import asyncio
import threading
from collections import deque
from functools import partial
from pathlib import Path

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.record import Pair
from otel_novaberg.novaberg.background import Background
from otel_novaberg.novaberg.hooks import Hook, HostCall, State, is_an_experiment, pair_in
from otel_novaberg.novaberg.notices import UNFINISHED, Notices
from otel_novaberg.reflection.rules.messages import UNREAD, exact_answer, exact_feedback
from otel_novaberg.store.erasures import PairErased
from otel_novaberg.support.dotted_paths import value_at

_MARKS = frozenset({"feedback_geben", "anweisung", "widerspruch"})
_KEEP_INSTRUCTIONS = ("direktiven", "charakter_identitaet")  # the host's own agents for that
_TAKEN = ("abgeschlossen", "rueckfrage", "dismissed")
_REMEMBERED_TURNS = 100
_LEARNED = "learned from"


class LearningHooks:
    """The hooks that learn from a user's message. Without a model, only the exact phrases of feedback are read."""

    def __init__(self, log: PipelineLog, background: Background) -> None:
        self._log = log
        self._background = background
        self._notices = Notices(log.runtime.location)
        self._lock = threading.Lock()  # guards `_seen`
        self._seen: deque[tuple[object, ...]] = deque(maxlen=_REMEMBERED_TURNS)

    def hooks(self) -> list[Hook]:
        return [
            Hook("graph.base", "dispatch", _LEARNED, before=self._note_message),
            Hook("services.event_consumer", "turn_beenden", _LEARNED, before=self._after_delivery),
        ]

    def _note_message(self, call: HostCall) -> None:
        if not _answers_the_user(state := call.state) or is_an_experiment(self._log, state):
            return
        pair, message = Pair(*pair_in(state)), state["user_prompt"]
        with self._lock:
            if state.get("turn_id") and (*pair, state["turn_id"]) in self._seen:
                return
            self._seen.append((*pair, state.get("turn_id")))
        may_answer_us = self._notices.take_question(pair)
        # The state's own list falls back on the marks of an earlier message.
        is_marked = not _MARKS.isdisjoint(state["event_payload"].get("user_intentionen") or ())
        is_for_us = exact_answer(message, ()) or ((is_marked or may_answer_us) and not _is_kept_by_the_host(state))
        if exact_feedback(message) or (is_for_us and self._log.runtime.language_model):
            marker = self._notices.begin(pair)
            if not self._background.submit(state, partial(self._learn, message, pair, marker)):
                self._notices.end(pair, marker, UNFINISHED)

    def _learn(self, message: str, pair: Pair, marker: Path) -> None:
        tell = UNFINISHED
        try:
            if exact_feedback(message):
                tell = self._log.feedback(pair, message).tell
            elif (learned := self._log.learn(message, pair, every_message=False)).reason != UNREAD:
                tell = learned.tell
        except PairErased:
            tell = ""
        finally:
            self._notices.end(pair, marker, tell)
            self._notices.send(pair)

    def _after_delivery(self, call: HostCall) -> None:
        """The host calls this on its event loop, once it has sent the reply."""
        self._notices.loop = asyncio.get_running_loop()
        self._notices.send(Pair(call.arguments["user_id"], call.arguments["character_id"]))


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
