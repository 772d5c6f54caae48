"""Checks a reply of Nova's against the log, but only where there is cause, as a check costs a call of her model."""

from collections.abc import Callable
from typing import Any

from otel_novaberg.actions.calls import Call
from otel_novaberg.guard.checker import ReplyChecker, ReplyVerdict
from otel_novaberg.guard.facts import Sentences
from otel_novaberg.log import PipelineLog
from otel_novaberg.novaberg.agents import ACTIONS
from otel_novaberg.novaberg.background import Background
from otel_novaberg.novaberg.hooks import Hook, HostCall, State
from otel_novaberg.novaberg.sentences import sentences_for
from otel_novaberg.recording.context import running_turn
from otel_novaberg.search.answer import Answer
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.support.dotted_paths import value_at


def guard_hook(
    log: PipelineLog,
    take_answer: Callable[[State], Answer | None],
    background: Background,
    *,
    hold: bool,
    sees_calls: bool,
) -> Hook:
    """Return the hook on the Perzeption of her reply. The reply is final there, and not yet in her memory.

    A false reply is not sent back to her model, as a second one would reach the user without the Tribunal.
    """
    runtime = log.runtime
    hers = {key: sentence for action in ACTIONS for key, sentence in sentences_for(action).items()}
    # A claim of an action would be false whenever its call goes unrecorded.
    actions = runtime.profile.actions if sees_calls else {}
    checker = ReplyChecker(runtime, Sentences(runtime.profile.language, hers, ACTIONS), actions)
    searcher = Searcher(runtime)

    def review(_: HostCall, state: Any) -> Any:
        if state.get("perzeption_rolle") != "assistant" or not (turn := running_turn()):
            return state
        answer = take_answer(state)
        has_not_succeeded = not all(Call.of(record).succeeded for record in turn.calls)
        is_about_herself = answer is not None or value_at(state, "internal.emotion.intent") == "meta"
        if not (has_not_succeeded or is_about_herself):
            return state
        reply, model = state["response"], runtime.language_model
        asked = None if has_not_succeeded else answer  # in its period, an earlier success would hide this failure

        def check() -> str:
            if asked:
                backing = checker.check_self_report(reply, model, asked, searcher)
            else:
                backing = checker.check(reply, model, searcher if is_about_herself else None)
            checker.record(
                backing, ReplyVerdict.REPLACED if hold and backing.facts else ReplyVerdict.of_sent(backing), asked
            )
            return backing.facts

        if not hold:
            background.submit(state, check)
        elif facts := check():
            state["response"] = facts
        return state

    return Hook("graph.base", "perceive", "checked against the log", after=review)
