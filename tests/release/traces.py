"""Simulated traces whose rows release 0.2.0 stored under a guessed owner, and some that it stored rightly."""

from contextlib import contextmanager
from itertools import count

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider

from tests.release.history import time_of

_ticks = count(int(time_of(80).timestamp()) * 10**9, 10**6)


@contextmanager
def _span(provider, **attributes):
    span = provider.get_tracer("shop").start_span("step", attributes=attributes, start_time=next(_ticks))
    with trace.use_span(span):
        yield span
    span.end(next(_ticks))


def _user(provider, user_id):
    return _span(provider, **({"user.id": user_id} if user_id else {}))


def _agent(provider, name):
    return _span(provider, **{"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name})


def _call(provider, tool):
    with _span(provider, **{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool}):
        pass


def record_traces(log):
    provider = TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(log.span_processor())
    with _span(provider):  # the second agent's rows got the first one's name
        for user, agent in (("dee", "desk"), ("eve", "billing")):
            with _user(provider, user), _agent(provider, agent):
                _call(provider, f"of_{agent}")
    with _span(provider):  # a search gave the second user's call to the first
        with _user(provider, "dee"), _agent(provider, "desk"):
            _call(provider, "look_up")
        with _user(provider, None) as chat, _agent(provider, "desk"):
            _call(provider, "cancel_prescription")
            log.search({"where": [{"tool": "look_up"}]}, ("dee", "desk"))
            chat.set_attribute("user.id", "eve")
    with _user(provider, "dee"), _agent(provider, "desk"), _span(provider), _agent(provider, "billing"):
        _call(provider, "of_a_subagent")


def play_without_root(provider):
    """Play a turn under a span that is never sent, so that a receiver keeps it waiting."""
    websocket = provider.get_tracer("shop").start_span("websocket")
    with trace.use_span(websocket), _user(provider, "fay"), _agent(provider, "desk"):
        _call(provider, "waited")
