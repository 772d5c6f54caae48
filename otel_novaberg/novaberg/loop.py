"""`install`: sets up learning, steering, evidence and topics in Novaberg with one call."""

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial

from otel_novaberg.log import PipelineLog
from otel_novaberg.model.experiment_arms import arm_labels
from otel_novaberg.novaberg.background import Background
from otel_novaberg.novaberg.evidence import EvidenceHooks
from otel_novaberg.novaberg.hooks import Call, Hook, State, pair_in, set_hooks
from otel_novaberg.novaberg.steering import prompt_hook, steering_hooks
from otel_novaberg.novaberg.topics import TopicQueue
from otel_novaberg.support.faults import report

FINISH_SECONDS = 5.0

_NODES = "graph.nodes"
_REMEMBERED_TURNS = 100


def install(log: PipelineLog, *, topics_as: str | None = None) -> Callable[[], None]:
    """Let Nova learn from the user's messages, act on her intentions, and answer questions about herself from *log*.

    She learns only if *log* has a model, as `learn` needs one.

    With *topics_as*, such as "recherche", topics enter the host's queue as orders of that kind. A host that lacks one
    of the functions to be wrapped gets a `UsageError` and stays as it was.

    The result undoes it all, and waits a few seconds for work that is still under way. So does the end of the process.
    """
    # Each has a thread of its own, so that a slow model in `learn` holds up nothing else.
    learning = Background(log.runtime, "Learning from a message")
    checking = Background(log.runtime, "The check of a reply")
    queueing = Background(log.runtime, "The delivery of topics")
    hooks = [
        *steering_hooks(log, _NODES),
        prompt_hook(log, f"{_NODES}.verfasser"),
        *EvidenceHooks(log, checking).hooks(),
    ]
    if log.runtime.language_model:
        hooks.append(_learning_hook(log, learning))
    if topics_as is not None:
        hooks.append(_topics_hook(log, TopicQueue(log, topics_as), queueing))
    remove_hooks = set_hooks(hooks)

    def finish() -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        if not all(jobs.wait(deadline - time.monotonic()) for jobs in (learning, checking, queueing)):
            report("Work for the last turns has not finished, so a wish in them may not be kept")

    def undo() -> None:
        remove_hooks()
        atexit.unregister(finish)
        finish()

    atexit.register(finish)
    return undo


def _learning_hook(log: PipelineLog, background: Background) -> Hook:
    """Return the hook that passes the user's message to `learn`.

    The GV node runs on every path, and asks a model before the Verfasser starts. So a correction has that long
    to be stored, and can then act on the reply to that very message.
    """
    lock = threading.Lock()
    seen: deque[tuple[object, ...]] = deque(maxlen=_REMEMBERED_TURNS)

    def learn(call: Call) -> None:
        state = call.state
        if not _is_from_the_user(state) or _is_an_experiment(log, state):
            return
        turn = (*pair_in(state), state.get("turn_id"))
        with lock:
            if state.get("turn_id") and turn in seen:
                return
            seen.append(turn)
        background.submit(state, partial(log.learn, state["user_prompt"], pair_in(state)))

    return Hook(f"{_NODES}.gespraechsvektor", "gespraechsvektor", "learned from", before=learn)


def _topics_hook(log: PipelineLog, queue: TopicQueue, background: Background) -> Hook:
    def deliver(call: Call) -> None:
        # Each of the three graphs ends in the Dispatcher, but only the one that replies ends a turn.
        if call.state.get("response") and not _is_an_experiment(log, call.state):
            background.submit(call.state, partial(queue.deliver, pair_in(call.state)))

    return Hook("graph.base", "dispatch", "followed by the delivery of topics", before=deliver)


def _is_from_the_user(state: State) -> bool:
    """An impulse is Nova's own thought, and a retry repeats a message that has been read."""
    payload = state.get("event_payload") or {}
    is_novas = payload.get("reiz_herkunft") == "eigener_impuls" or payload.get("thinker_unsicher_retry")
    return state.get("event_source") == "user" and not is_novas and bool(state.get("user_prompt"))


def _is_an_experiment(log: PipelineLog, state: State) -> bool:
    """The arms of a paired run must differ only in the intention under test, and must order no research."""
    return bool(arm_labels(log.runtime.pair(pair_in(state))))
