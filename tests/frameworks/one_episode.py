"""One episode in four frameworks, each sync, async and streamed. Each step asks for one tool; no model is reached."""

import asyncio
import json

import agents
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolCallLimitMiddleware, ToolRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import SkipToolExecution
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from otel_novaberg import Action
from tests.frameworks.scripted import HELLO, Scripted

ORDER = {"order": "A17"}
NO_TRACING = agents.RunConfig(tracing_disabled=True)  # its own exporter would send the traces to OpenAI


def look_up(order: str) -> str:
    """Find an order."""
    return "shipped"


def send_mail(order: str) -> str:
    """Write to the customer."""
    raise ConnectionError("the relay is down")


def charge(order: str) -> str:
    """Take the money."""
    return "Error: payment failed"


def ship(order: str) -> str:
    """Call the carrier."""
    raise TimeoutError("the carrier does not answer")


def delete(order: str) -> str:
    """Remove an order."""
    raise AssertionError("a guard stops this")


def refund(order: str) -> str:
    """Pay the money back."""
    return "paid"


TOOLS = [look_up, send_mail, charge, ship, delete, refund]
NAMES = [tool.__name__ for tool in TOOLS]
ACTIONS = {name: Action(about="order") for name in NAMES[1:]}


def in_langgraph(log, way, pair):
    middleware = [
        HumanInTheLoopMiddleware({"refund": True}),
        ToolCallLimitMiddleware(tool_name="delete", run_limit=0),
        ToolRetryMiddleware(max_retries=0),
    ]
    agent = create_agent(Scripted(replies=NAMES), TOOLS, middleware=middleware, checkpointer=InMemorySaver())
    agent, config = log.instrument(agent, pair=pair), {"configurable": {"thread_id": pair[0]}}
    for given in (HELLO, Command(resume={"decisions": [{"type": "reject"}]})):
        if way == "async":
            asyncio.run(agent.ainvoke(given, config))
        else:
            agent.invoke(given, config) if way == "sync" else list(agent.stream(given, config))


def pydantic_model(steps, name="gpt-4o"):
    def asked(messages):
        made = sum(message.kind == "response" for message in messages)
        return steps[made : made + 1]

    def reply(messages, info):
        parts = [pydantic_ai.ToolCallPart(tool, ORDER, tool) for tool in asked(messages)]
        usage = pydantic_ai.RequestUsage(input_tokens=10, output_tokens=4, cache_read_tokens=8, cache_write_tokens=2)
        return pydantic_ai.ModelResponse(parts=parts or [pydantic_ai.TextPart("Done")], usage=usage)

    async def stream(messages, info):
        calls = [DeltaToolCall(tool, json.dumps(ORDER), tool_call_id=tool) for tool in asked(messages)]
        yield dict(enumerate(calls)) or "Done"

    return FunctionModel(reply, stream_function=stream, model_name=name)


class PydanticGuard(AbstractCapability):
    async def before_tool_execute(self, ctx, *, call, tool_def, args):
        if call.tool_name == "delete":
            raise SkipToolExecution("Done")
        return args

    async def on_tool_execute_error(self, ctx, *, call, tool_def, args, error):
        return "Let us go on."


def pydantic_agent(steps, tools, *capabilities):
    return pydantic_ai.Agent(
        pydantic_model(steps),
        name="desk",
        tools=[
            pydantic_ai.Tool(tool, requires_approval=tool.__name__ == "refund") if callable(tool) else tool
            for tool in tools
        ],
        output_type=[str, pydantic_ai.DeferredToolRequests],
        capabilities=[PydanticGuard(), *capabilities],
    )


def in_pydantic_ai(log, way, pair, *capabilities, approved=False):
    agent = log.instrument(pydantic_agent(NAMES, TOOLS, *capabilities), pair=pair)

    async def streamed(*prompt, **options):
        async with agent.run_stream(*prompt, **options) as result:
            await result.get_output()
        return result

    def run(*prompt, **options):
        if way == "sync":
            return agent.run_sync(*prompt, **options)
        return asyncio.run((agent.run if way == "async" else streamed)(*prompt, **options))

    answers = pydantic_ai.DeferredToolResults(approvals={"refund": approved})
    run(message_history=run("Hello").all_messages(), deferred_tool_results=answers)


@agents.tool_input_guardrail
def agents_guard(data):
    return agents.ToolGuardrailFunctionOutput.reject_content("Done")


def openai_agent(steps, tools, name="desk", **options):
    """A step is the name of a tool, or a reply's items."""
    replies = [[function_call(step, ORDER, call_id=step)] if isinstance(step, str) else step for step in steps]
    cached = {"cached_tokens": 8, "cache_write_tokens": 2}
    usage = agents.Usage(requests=1, input_tokens=10, output_tokens=4, input_tokens_details=cached)
    model = ScriptedModel([*replies, [assistant_message("Done")]], default_usage=usage, emit_traces=True)
    own = {"delete": {"tool_input_guardrails": [agents_guard]}, "refund": {"needs_approval": True}}
    tools = [agents.function_tool(tool, **own.get(tool.__name__, {})) if callable(tool) else tool for tool in tools]
    return agents.Agent(name=name, model=model, tools=tools, **options)


def in_openai_agents(log, way, pair, config=NO_TRACING, *, approved=False):
    agent = log.instrument(openai_agent(NAMES, TOOLS), pair=pair)

    async def streamed(agent, given, **options):
        result = agents.Runner.run_streamed(agent, given, **options)
        async for _ in result.stream_events():
            pass
        return result

    def run(given):
        if way == "sync":
            return agents.Runner.run_sync(agent, given, run_config=config)
        return asyncio.run((agents.Runner.run if way == "async" else streamed)(agent, given, run_config=config))

    state = asyncio.run(agents.RunState.from_json(agent, run("Hello").to_state().to_json()))
    (state.approve if approved else state.reject)(state.get_interruptions()[0])
    run(state)


def by_hand(log, way, pair):
    def made_async(tool):
        async def call(order):
            return tool(order)

        call.__name__ = tool.__name__
        return call

    def steps():
        with log.turn(pair=pair):
            for tool in TOOLS:
                if cause := {"delete": "blocked", "refund": "rejected"}.get(tool.__name__):
                    log.not_run(tool.__name__, ORDER, cause=cause)
                    continue
                try:
                    if way == "async":
                        yield asyncio.run(log.instrument(made_async(tool))(**ORDER))
                    else:
                        yield log.instrument(tool)("A17")
                except OSError as error:
                    yield str(error)

    if way == "streamed":
        for _ in steps():
            pass
    else:
        list(steps())
