"""Makes a plain function record each of its calls as that of a tool."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, cast

from opentelemetry import context, trace

from otel_novaberg.integrations.turn_source import GivenTurn, TurnOptions
from otel_novaberg.model.attributes import RECORDED_MARK
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.record import Kind, NotRun, member
from otel_novaberg.recording import (
    RECORDS_AS,
    RecordContext,
    Recorder,
    ToolCall,
    ToolShape,
    check_actions,
    current_record_context,
    otel_context_for,
    treat_as_interruption,
)
from otel_novaberg.support.faults import never_raises, report
from otel_novaberg.support.ids import checked_id

_TOOL_NAMES = ("gen_ai.tool.name", "tool.name")

# A tool of Pydantic AI raises these to pause, also in an agent that is not instrumented.
treat_as_interruption("ApprovalRequired", "CallDeferred")


def instrumented(function: Callable[..., Any], recorder: Recorder, options: TurnOptions) -> Callable[..., Any]:
    """Return a function with the same name, signature and docstring, which records its calls.

    Where a rule stops a call, it returns the text that tells the model why.
    """
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(f"{function.__name__} is a generator, and has no result to read. Instrument its consumer.")
    tool = _Tool(function, recorder, options)

    @functools.wraps(function)
    def recording(*args: Any, **kwargs: Any) -> Any:
        if (started := tool.start(args, kwargs)) is None:
            return function(*args, **kwargs)
        try:
            result = started[0].refusal() or function(*args, **kwargs)
        except BaseException as error:
            _end(*started, None, error)
            raise
        _end(*started, result, None)
        return result

    @functools.wraps(function)
    async def recording_async(*args: Any, **kwargs: Any) -> Any:
        if (started := tool.start(args, kwargs)) is None:
            return await function(*args, **kwargs)
        try:
            result = await started[0].refusal_async() or await function(*args, **kwargs)
        except BaseException as error:
            _end(*started, None, error)
            raise
        _end(*started, result, None)
        return result

    wrapper = recording_async if inspect.iscoroutinefunction(function) else recording
    setattr(wrapper, RECORDS_AS, function.__name__)
    return wrapper


def record_not_run(recorder: Recorder, tool: object, arguments: object, cause: object) -> None:
    """Record, in the running turn, a call that the host's own loop has stopped."""
    name, why = checked_id(tool, "tool", recorder.settings.limits), member(NotRun, cause)
    where = recorder.context_for()
    ToolCall(recorder, where, where.step, name, arguments).never_ran(why)


class _Tool:
    def __init__(self, function: Callable[..., Any], recorder: Recorder, options: TurnOptions) -> None:
        self._recorder, self._options = recorder, options
        self._name = checked_id(function.__name__, "tool", options.limits)
        self._names_its_turn = any(given is not None for given in (options.pair, options.turn_id, options.labels))
        parameters = inspect.signature(function).parameters.values()
        self._positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
        self._defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
        shape = ToolShape(None if takes_any else [each.name for each in parameters], inspect.getdoc(function))
        check_actions(recorder, {self._name: shape}, are_all=False)
        self._has_rules = self._name in recorder.profile.tools_with_rules
        # A fault of ours must not let an action past its rules.
        self.start = self._start if self._has_rules else never_raises(self._start)

    def _start(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> tuple[ToolCall, Any] | None:
        """Start the call and attach its context, unless it gets its row elsewhere."""
        running = current_record_context()
        running = running if running and not running.turn.ended else None
        if running and running.owner is self._recorder and (Kind.TOOL, self._name) in running.open_calls:
            return None
        arguments = {**self._defaults, **dict(zip(self._positional, args, strict=False)), **kwargs}
        where = self._context(running, arguments)
        has_a_pair = where.turn.identity()[1] is not None
        span = trace.get_current_span()
        if span.is_recording() and self._name in map((getattr(span, "attributes", None) or {}).get, _TOOL_NAMES):
            if not (has_a_pair or self._has_rules):
                return None  # the framework's span of this call may know the user
            span.set_attribute(RECORDED_MARK, True)
        elif not has_a_pair:
            report(f"A call of {self._name} has no pair. It needs `with log.turn(...)` around it, or pair=")
        call = ToolCall(self._recorder, where, where.step, self._name, arguments)
        # Outside a turn, the function's own records must not find the one that was made up for this call.
        return call, context.attach(otel_context_for(where)) if running or has_a_pair else None

    def _context(self, running: RecordContext | None, arguments: Mapping[str, object]) -> RecordContext:
        """Return a context for this call alone, so that calls in parallel do not take each other for their own."""
        recorder, turn_id, pair, labels = self._recorder, None, None, {}
        if self._names_its_turn:
            given = GivenTurn(self._options, arguments)
            turn_id, pair, labels = given.find_turn_id() or None, given.find_pair(), dict(given.find_labels())
            # A pair= that finds nobody does not fall back on the running turn's user.
            running = None if given.overrides_pair and pair is None else running
        where = recorder.context_for(turn_id, pair) if running or turn_id or pair else recorder.context_of_nobody()
        where = where.apart([])
        where.labels = {**where.labels, **cast(dict[str, str], labels)} if labels else where.labels
        return where


@never_raises
def _end(call: ToolCall, token: Any, result: object, error: BaseException | None) -> None:
    if token is not None:
        context.detach(token)
    if error is not None:
        call.end_with_error(error)
    elif inspect.isawaitable(result) or inspect.isgenerator(result) or inspect.isasyncgen(result):
        call.end_with_error(GeneratorExit())  # the work is still to come, and we will not see it
    else:
        call.end(result)
