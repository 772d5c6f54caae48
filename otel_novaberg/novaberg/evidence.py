"""Gives Nova the log's rows for a question about herself."""

import threading
from typing import Any

from otel_novaberg.log import PipelineLog
from otel_novaberg.novaberg.agents import answer_on_last_request
from otel_novaberg.novaberg.hooks import Hook, HostCall, State, pair_in
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.support.dotted_paths import value_at

_GIVEN = "given the log's evidence"
_MAX_OPEN_TURNS = 100  # an answer stays behind if no guard takes it


class EvidenceHooks:
    """Keeps a turn's answer from the node that decides what is said until the reply is final."""

    def __init__(self, log: PipelineLog) -> None:
        self._log = log
        self._searcher = Searcher(log.runtime)
        self._lock = threading.Lock()  # guards `_answers`
        self._answers: dict[tuple[object, ...], Answer] = {}
        self._node = threading.local()  # the block that the running node's prompt got from us

    def hooks(self) -> list[Hook]:
        nodes = ("graph.nodes.verfasser", "graph.nodes.responder")
        return [
            Hook(nodes[0], "_build_system_prompt", _GIVEN, after=self._for_verfasser),
            Hook(nodes[1], "_build_system_prompt", _GIVEN, after=self._for_responder),
            *(Hook(node, "ChatRequest", _GIVEN, after=self._without_a_second_block) for node in nodes),
        ]

    def _for_verfasser(self, call: HostCall, prompt: str) -> str:
        self._node.block = ""
        if not (answer := self.take(call.state) or self._search(call.state)):
            return prompt
        with self._lock:
            self._answers[_turn_of(call.state)] = answer
            if len(self._answers) > _MAX_OPEN_TURNS:
                del self._answers[next(iter(self._answers))]
        self._node.block = f"\n\n{answer.prompt_block()}"
        return f"{prompt}{self._node.block}"

    def _search(self, state: State) -> Answer | None:
        """Search the log if the message is about Nova. To spare her model, it reads only those marked `meta`."""
        if answer := answer_on_last_request(self._log, state):
            return answer
        question = state.get("user_prompt") or ""  # an impulse has none
        is_marked = value_at(state, "external.emotion.intent") == "meta"
        is_about_her = self._searcher.asks_about_self(question, with_model=is_marked)
        return self._log.search(question, pair_in(state)) if is_about_her else None

    def _for_responder(self, call: HostCall, prompt: str) -> str:
        """Add evidence only if the Verfasser wrote no content, as the Responder then decides what is said."""
        self._node.block = ""
        return prompt if call.state.get("antwort_inhalt") else self._for_verfasser(call, prompt)

    def _without_a_second_block(self, _: HostCall, request: Any) -> Any:
        """Take our block out again if the host's own lines have added one after the prompt was built."""
        if block := vars(self._node).pop("block", ""):
            heading = block.lstrip().partition("\n")[0]
            before, _ours, after = request.system.partition(block)
            if f"\n{heading}\n" in after:
                request.system = before + after
        return request

    def take(self, state: State) -> Answer | None:
        """Return the answer that the turn's prompt got, and forget it."""
        with self._lock:
            return self._answers.pop(_turn_of(state), None)


def _turn_of(state: State) -> tuple[object, ...]:
    return (*pair_in(state), state.get("turn_id"), state.get("user_prompt"))
