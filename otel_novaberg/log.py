"""The public `connect` and `PipelineLog`, which wire the parts together. A part is imported when it is first used."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from otel_novaberg.integrations.langgraph import LabelSource, PairSource, TurnIdSource
from otel_novaberg.model.errors import needs_extra
from otel_novaberg.model.limits import Limits
from otel_novaberg.model.profile import Action
from otel_novaberg.model.record import Decision, Pair
from otel_novaberg.model.settings import Settings
from otel_novaberg.profiles.loading import ProfileSource, with_actions, with_reflection_settings
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.embedded import check_installed
from otel_novaberg.store.profiles import chosen_profile, note_last_used
from otel_novaberg.support.faults import report

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool
    from opentelemetry.sdk.trace import SpanProcessor

    from otel_novaberg.guard.backing import Backing
    from otel_novaberg.guard.reply_guard import ReplyGuard
    from otel_novaberg.query.condition_text import Given
    from otel_novaberg.reflection.character import Character, Core
    from otel_novaberg.reflection.cycle_runner import Reflection
    from otel_novaberg.reflection.detectors.findings import Detector
    from otel_novaberg.reflection.reflector import Reflector
    from otel_novaberg.reflection.rules.feedback import Feedback
    from otel_novaberg.reflection.rules.intention import Intention
    from otel_novaberg.reflection.rules.learning import Learned
    from otel_novaberg.reflection.steering import Steering
    from otel_novaberg.reflection.steering.cache import RuleCache
    from otel_novaberg.reflection.topics import Knowledge, Topic
    from otel_novaberg.search.answer import Answer
    from otel_novaberg.search.searcher import Searcher
    from otel_novaberg.turns.comparison import Comparison

PairLike = Sequence[object]
_Target = TypeVar("_Target")


def connect(
    store: str | os.PathLike[str] | None = None,
    profile: ProfileSource | None = None,
    *,
    capture_content: bool | None = None,
    retention_days: int | None = None,
    timezone: str | None = None,
    limits: Limits | None = None,
    reflection: Mapping[str, object] | None = None,
    detectors: Sequence["Detector"] = (),
    knowledge: "Knowledge | str | os.PathLike[str] | None" = None,
    model: object = None,
    actions: Mapping[str, Action] | None = None,
) -> "PipelineLog":
    """Open the log. This does not wait for the store, and works while the store is down.

    *store* is a folder or a ClickHouse server's URL. *profile* is a name, a TOML path or a `Profile`; left out, it
    is the one that the store last used, else the generic one. Each setting has a `NOVABERG_*` variable.

    *reflection* overrides keys of the profile's table of that name, such as `{"automatic": True}`. *detectors* find
    further patterns. *knowledge* tells whether a topic is known already: a function, or a folder of notes.

    *model* turns questions, wishes and replies into typed calls, and never words an answer. It is a LangChain chat
    model, a name for `init_chat_model`, or a function `(prompt, json_schema) -> dict`. Without one, only exact forms
    are read.

    *actions* declares the tools that change something, by name, with their subjects and their rules.
    """
    settings = Settings.load(
        store=os.fspath(store) if isinstance(store, os.PathLike) else store,
        capture_content=capture_content,
        retention_days=retention_days,
        timezone=timezone,
        limits=limits,
    )
    chosen = with_actions(chosen_profile(settings, profile), actions)
    runtime = Runtime(settings, with_reflection_settings(chosen, reflection), model=model)
    return PipelineLog(runtime, detectors, knowledge)


class PipelineLog:
    """Records what a pipeline does, and answers questions about it. Safe in threads, in tasks and after a fork.

    Where *pair* is left out, it is that of the running turn.
    """

    def __init__(
        self,
        runtime: Runtime,
        detectors: Sequence["Detector"] = (),
        knowledge: "Knowledge | str | os.PathLike[str] | None" = None,
    ) -> None:
        self.runtime = runtime
        self._reflection_hooks = (detectors, knowledge)
        if runtime.shipper:
            if not runtime.location.server:
                check_installed()  # or the records would wait in the spool for ever
            try:
                runtime.location.prepare()
                note_last_used(runtime.location, runtime.profile)
            except OSError as error:
                report(f"The folder {runtime.location.home} cannot be written", error)
            runtime.recorder.register_profile(runtime.profile)
            runtime.shipper.start()
            # A server's rules may have been written on another machine.
            if runtime.location.server or os.path.exists(runtime.location.rules_marker):  # noqa: PTH110 (never raises)
                _ = self._rule_cache
        if detectors or knowledge is not None or runtime.profile.reflection.automatic:
            self._reflector.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def instrument(
        self,
        graph: _Target,
        *,
        pair: PairSource | None = None,
        turn_id: TurnIdSource | None = None,
        labels: LabelSource | None = None,
    ) -> _Target:
        """Return a copy of a graph, an agent or a function that records its runs, and its calls of tools and models.

        It takes a compiled LangGraph graph, an agent of Pydantic AI or the OpenAI Agents SDK, or a tool's function.

        *pair* and *turn_id* override the profile, and *labels* mark each record, as with a release. Each is a value or
        a function: of a graph's state and config, an agent's `deps` or `context`, or a function's arguments by name.
        For a graph, the first two may also be paths into the state.
        """
        from otel_novaberg.integrations.dispatch import instrumented

        return cast(_Target, instrumented(graph, self.runtime.recorder, pair, turn_id, labels))

    def not_run(self, tool: str, arguments: Mapping[str, object] | str | None = None, *, cause: str) -> None:
        """Record a call that your own loop has stopped in the running turn: `rejected`, `blocked` or `replaced`."""
        from otel_novaberg.integrations.function import record_not_run

        record_not_run(self.runtime.recorder, tool, arguments, cause)

    def span_processor(self, *, pair: PairLike | None = None) -> "SpanProcessor":
        """Return a processor for your tracer provider that records any framework's GenAI and OpenInference spans.

        *pair* overrides the user and the agent that the spans name.
        """
        from otel_novaberg.integrations.genai.processor import GenAISpanProcessor

        return GenAISpanProcessor(self.runtime.recorder, pair)

    def turn(
        self,
        turn_id: object = None,
        pair: PairLike | None = None,
        *,
        at: datetime | None = None,
        labels: Mapping[str, object] | None = None,
        conversation: object = None,
    ) -> AbstractContextManager[str]:
        """Open a turn and give its id. *at* dates its records; *labels* and *conversation* go on each of them."""
        return self.runtime.recorder.turn(turn_id, pair, at, labels, conversation)

    def decision(
        self,
        node: str,
        choice: Mapping[str, object] | None = None,
        *,
        reason: str | None = None,
        confidence: float | None = None,
        side: str | None = None,
        outcome: str | None = None,
        unchosen: Mapping[str, str] | None = None,
        offered: Mapping[str, Sequence[str]] | None = None,
        art: str = "switch",
        content: object = None,
        turn_id: object = None,
        pair: PairLike | None = None,
    ) -> None:
        """Record what *node* chose. *unchosen* says why a key has no real value: idle, fallback or copy."""
        decision = Decision(
            choice={} if choice is None else choice,
            unchosen=unchosen or {},
            offered=offered or {},
            reason=reason,
            confidence=confidence,
            side=side,
            outcome=outcome,
        )
        self.runtime.recorder.decision(node, decision, art=art, content=content, turn_id=turn_id, pair=pair)

    def record(
        self,
        art: str,
        node: str,
        content: object = None,
        *,
        source: str | None = None,
        turn_id: object = None,
        pair: PairLike | None = None,
    ) -> None:
        """Record a log entry of any of the 13 kinds. *content* is stored, chat text included."""
        self.runtime.recorder.record(art, node, content, source=source, turn_id=turn_id, pair=pair)

    def score(
        self,
        name: str,
        value: float | bool | str,
        *,
        turn_id: object = None,
        conversation: object = None,
        pair: PairLike | None = None,
    ) -> None:
        """Attach an outcome to a turn or a conversation, even days later. The latest score of a name counts."""
        self.runtime.recorder.score(name, value, turn_id=turn_id, conversation=conversation, pair=pair)

    def flush(self, timeout: float = 10) -> bool:
        """Wait at most *timeout* seconds. True only if all recorded so far, by dead processes too, can be queried."""
        return self.runtime.recorder.flush(timeout)

    def close(self) -> None:
        """Ship what can be shipped within a few seconds. The rest stays in the spool, for any later process."""
        for part in ("_reflector", "_rule_cache"):
            if part in vars(self):
                getattr(self, part).close()
        self.runtime.close()

    def search(
        self, question: str | Mapping[str, Any], pair: PairLike | None = None, zeitraum: str | None = None
    ) -> "Answer":
        """Answer a typed query, a question or bare names from the pair's rows, or say why that can't be."""
        return self._searcher.search(question, pair, zeitraum)

    def search_tool(self, pair: PairLike | None = None) -> "BaseTool":
        """Return the LangChain tool `pipeline_search`."""
        return self._searcher.tool(pair)

    def search_schema(self, style: str = "openai", pair: PairLike | None = None) -> dict[str, Any]:
        """Return the tool's JSON schema for `openai`, `anthropic` or `ollama`. Pass a call's arguments to `search`.

        It offers the names of the profile and the agent's tools, and with a *pair* those in that pair's own rows.
        """
        return self._searcher.schema(style, pair)

    def asks_about_self(self, text: str) -> bool:
        """Whether *text* asks about the agent's own behaviour. An exact form fits, or the model says so."""
        return self._searcher.asks_about_self(text)

    def check_reply(self, reply: str, answer: "Answer | None" = None) -> "Backing":
        """Have the model list what *reply* claims, check that against the running turn's actions, and record the check.

        With the *answer* that the reply rests on, its period counts, and statements on nodes are checked too.
        """
        from otel_novaberg.guard.checker import ReplyChecker
        from otel_novaberg.guard.facts import Sentences

        profile = self.runtime.profile
        checker = ReplyChecker(self.runtime, Sentences(profile.language), profile.actions)
        return checker.check_and_record(reply, answer, self._searcher)

    def guard(
        self, *, hold: bool = True, language: str | None = None, sentences: Mapping[str, str] | None = None
    ) -> Any:
        """Return the middleware for LangChain's `create_agent` that holds back a reply with a false claim.

        Without *hold* it only records. The facts are in the profile's *language*; *sentences* replaces some.
        """
        with needs_extra("langchain"):
            from otel_novaberg.guard.langchain import GuardMiddleware
        return GuardMiddleware(self._reply_guard(hold, language, sentences))

    def guard_capability(
        self, *, hold: bool = True, language: str | None = None, sentences: Mapping[str, str] | None = None
    ) -> Any:
        """Return the guard as one of the `capabilities` of a Pydantic AI agent. The options are those of `guard`."""
        with needs_extra("pydantic-ai"):
            from otel_novaberg.guard.pydantic_ai import GuardCapability
        return GuardCapability(self._reply_guard(hold, language, sentences))

    def guardrail(
        self, *, hold: bool = True, language: str | None = None, sentences: Mapping[str, str] | None = None
    ) -> Any:
        """Return the guard as one of the `output_guardrails` of the OpenAI Agents SDK, with the same options."""
        with needs_extra("openai-agents"):
            from otel_novaberg.guard.openai_agents import guardrail
        return guardrail(self._reply_guard(hold, language, sentences))

    def settle(
        self, tool: str, about: object = None, pair: PairLike | None = None, *, took_effect: bool
    ) -> dict[str, Any]:
        """Say what came of the call of *tool* for a subject whose outcome is unknown, and return that call."""
        return self.runtime.settle(tool, about, pair, took_effect=took_effect)

    def compare(self, a: "Given", b: "Given", *, keys: Sequence[str] = ()) -> "Comparison":
        """Return how two groups of conversations differ, over all users. This is for the operator, never the agent.

        A side is text such as `label.release=a`, or typed conditions. *keys* narrows what is compared.
        """
        from otel_novaberg.turns.compare import compare_all_users

        return compare_all_users(self.runtime, a, b, keys)

    def reflect(self, pair: PairLike | None = None, *, now: datetime | None = None) -> "Reflection":
        """Run one cycle: find patterns, form and evaluate intentions, gate topics. *now* stands in for the clock."""
        return self._reflector.reflect(pair, now)

    def intentions(self, pair: PairLike | None = None, *, inactive: bool = False) -> list["Intention"]:
        """Return the rules that act for the pair, strongest first. *inactive* adds those that rest or have ended."""
        return self._reflector.intentions(pair, inactive)

    def remember(
        self,
        when: str,
        then: str,
        pair: PairLike | None = None,
        *,
        scope: str = "pair",
        add: bool = True,
        now: datetime | None = None,
    ) -> "Intention":
        """Keep a habit for a pair, the `project` or, as `global`, everyone. It stands beside those that exist.

        With `add=False`, it replaces the habits of that *when*.
        """
        return self._reflector.remember(when, then, pair, scope, now, add)

    def learn(
        self, message: object, pair: PairLike | None = None, *, every_message: bool = True, now: datetime | None = None
    ) -> "Learned":
        """Read one message of the user for a standing wish, a correction, approval or "stop that", and apply it.

        It needs a model. *message* is text or a LangChain message, and is not stored. The result says what changed.
        Unless you pass *every_message* of the user, a habit counts as used while it stands in the prompt.
        """
        return self._reflector.learn(message, pair, now, every_message)

    def memory_tools(self, pair: PairLike | None = None) -> list["BaseTool"]:
        """Return the LangChain tools by which the agent lists, adds, corrects and drops the pair's habits."""
        with needs_extra("langgraph"):
            from otel_novaberg.support.langchain_tool import langchain_tool
        return [langchain_tool(*tool) for tool in self._reflector.memory_tools(pair).tools()]

    def feedback(
        self,
        pair: PairLike | str | None = None,
        message: str | None = None,
        intention: "Intention | str | None" = None,
        *,
        now: datetime | None = None,
    ) -> "Feedback":
        """Apply what the user said, such as "Mach das nicht mehr", to one rule. The result says what changed or why."""
        return self._reflector.feedback(pair, message, intention, now)

    def topics(self, pair: PairLike | None = None) -> list["Topic"]:
        """Return the topics that passed the gate, most salient first. Each waits until it is acknowledged."""
        return self._reflector.topics(pair)

    def acknowledge(self, topic: "Topic | str", pair: PairLike | None = None) -> None:
        """Say that the host has taken a topic, given as it came or by its id."""
        self._reflector.acknowledge(topic, pair)

    def character(self, pair: PairLike | None = None) -> "Character":
        """Return the core that the host supplied, and the steps by which intentions have shifted it."""
        return self._reflector.character(pair)

    def set_core(self, core: "Core", pair: PairLike | None = None) -> "Character":
        """Supply the pair's own core, in place of the profile's: for each dimension, target shares or traits."""
        return self._reflector.set_core(core, pair)

    def undo_shift(self, pair: PairLike | None = None) -> "Character":
        """Take back the character's last step."""
        return self._reflector.undo_shift(pair)

    def steering(self, pair: PairLike | None = None) -> "Steering":
        """Return the pair's intentions as levers, from memory. With `holdout`, chance withholds some in each turn."""
        from otel_novaberg.reflection.steering import Steering

        return Steering(self.runtime, self._rule_cache, self.runtime.pair(pair))

    def _reply_guard(self, hold: bool, language: str | None, sentences: Mapping[str, str] | None) -> "ReplyGuard":
        from otel_novaberg.guard.reply_guard import ReplyGuard

        return ReplyGuard(self.runtime, hold, language, sentences)

    def _rules_changed(self, pair: Pair | None) -> None:
        from otel_novaberg.reflection.steering.cache import refresh_caches

        _ = self._rule_cache  # so that this log's next turn finds the rules in memory
        refresh_caches(self.runtime, pair)

    @cached_property
    def _reflector(self) -> "Reflector":
        from otel_novaberg.reflection.reflector import Reflector

        return Reflector(self.runtime, *self._reflection_hooks, on_change=self._rules_changed)

    @cached_property
    def _rule_cache(self) -> "RuleCache":
        from otel_novaberg.reflection.steering.cache import RuleCache

        return RuleCache(self.runtime)

    @cached_property
    def _searcher(self) -> "Searcher":
        from otel_novaberg.reflection.self_report import searcher_of

        return searcher_of(self.runtime)
