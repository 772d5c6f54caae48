"""`install`: sets our hooks in Novaberg with one call."""

import atexit
import time
from collections.abc import Callable
from functools import partial

from otel_novaberg.log import PipelineLog
from otel_novaberg.novaberg.agents import call_hooks
from otel_novaberg.novaberg.background import Background
from otel_novaberg.novaberg.character import character_hook
from otel_novaberg.novaberg.evidence import EvidenceHooks
from otel_novaberg.novaberg.guard import guard_hook
from otel_novaberg.novaberg.hooks import Hook, HostCall, is_an_experiment, pair_in, set_hooks
from otel_novaberg.novaberg.learning import LearningHooks
from otel_novaberg.novaberg.steering import prompt_hook, steering_hooks
from otel_novaberg.novaberg.topics import TopicQueue
from otel_novaberg.support.faults import report

FINISH_SECONDS = 5.0


def install(
    log: PipelineLog,
    *,
    calls: bool = True,
    evidence: bool = True,
    guard: bool = True,
    hold: bool = True,
    learning: bool = True,
    steering: bool = True,
    character: bool = True,
    topics_as: str | None = None,
) -> Callable[[], None]:
    """Connect Nova to *log*. Each part can be left out.

    *calls* records her agents' runs, *evidence* answers questions about herself, and *guard* checks her claims. Unless
    it is to *hold* a false reply, the guard only records, after delivery. *learning* keeps the user's wishes,
    *steering* applies them and her intentions, and *character* adds her character's steps to its text. With
    *topics_as*, such as "recherche", topics enter the host's queue as orders of that kind.

    A host that lacks one of the functions to be wrapped gets a `UsageError` and stays as it was. The result undoes it
    all, and waits a few seconds for work that is still under way. So does the end of the process.
    """
    # Each has a thread of its own, so that a slow model in `learn` holds up nothing else.
    queues = [
        learned := Background(log.runtime, "Learning from a message"),
        checked := Background(log.runtime, "The check of a reply"),
        queued := Background(log.runtime, "The delivery of topics"),
    ]
    answers = EvidenceHooks(log)
    hooks = call_hooks(log) if calls else []
    if steering:
        hooks += [*steering_hooks(log), prompt_hook(log, "graph.nodes.verfasser")]
    if character:
        hooks.append(character_hook(log))
    if evidence:
        hooks += answers.hooks()
    if guard and log.runtime.language_model:
        hooks.append(guard_hook(log, answers.take, checked, hold=hold, sees_calls=calls))
        hooks += [] if hold else [checked.hook()]
    if learning:
        hooks += [*LearningHooks(log, learned).hooks(), learned.hook()]
    if topics_as is not None:
        hooks += [_topics_hook(log, TopicQueue(log, topics_as), queued), queued.hook()]
    remove_hooks = set_hooks(hooks)

    def finish() -> None:
        deadline = time.monotonic() + FINISH_SECONDS
        if not all(jobs.wait(deadline - time.monotonic()) for jobs in queues):
            report("Work for the last turns has not finished; a user whose wish was part of it is told so later")

    def undo() -> None:
        remove_hooks()
        atexit.unregister(finish)
        finish()

    atexit.register(finish)
    return undo


def _topics_hook(log: PipelineLog, queue: TopicQueue, background: Background) -> Hook:
    def deliver(call: HostCall) -> None:
        # Each of the three graphs ends in the Dispatcher, but only the one that replies ends a turn.
        if call.state.get("response") and not is_an_experiment(log, call.state):
            background.submit(call.state, partial(queue.deliver, pair_in(call.state)))

    return Hook("graph.base", "dispatch", "followed by the delivery of topics", before=deliver)
