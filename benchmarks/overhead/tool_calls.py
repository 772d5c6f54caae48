"""What recording one tool call adds in each framework, beside one bare span around the same tool.

A framework takes far longer for a call than either of the two, and varies by more than they cost. So this times the
code that each framework runs for a call, our hook included, within one run and without the steps around it. What we add
once for each step or run is in the figure for an agent's turn.
"""

import argparse
import asyncio
import functools
import json
import statistics
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from benchmarks.figures import print_table, ratios, spread, verdict
from benchmarks.overhead.contenders import exporting_to

CALLS_A_ROUND = 1000  # under the 2,048 spans that the SDK's queue holds
MOST = 1.3
PAIR, ORDER = ("ada", "desk"), {"order": "A-1042"}
_LINES = [{"item": number, "name": "x" * 70} for number in range(10_000)]
RESULTS = {
    "a sentence": "Order A-1042 is with the carrier.",
    "1 MB of text": "The parcel is on its way. " * 40_000,
    "1 MB as a dict": {"lines": _LINES},
    "1 MB of JSON text": json.dumps({"lines": _LINES}),
}

Tool = Callable[..., Awaitable[object]]
Instrument = Callable[[Any], Any]


async def in_own_loop(tool: Tool, instrument: Instrument, log: Any, calls: int) -> None:
    tool = instrument(tool)
    with log.turn(pair=PAIR):
        for _ in range(calls):
            await tool(**ORDER)


async def in_langgraph(tool: Tool, instrument: Instrument, log: Any, calls: int) -> None:
    from langchain_core.tools import tool as as_tool
    from langgraph.graph import START, StateGraph

    runnable = as_tool(tool)

    async def node(state: dict[str, Any]) -> None:
        for _ in range(calls):
            await runnable.ainvoke(ORDER)

    graph = StateGraph(dict).add_node(node).add_edge(START, "node").compile()
    with log.turn(pair=PAIR):
        await instrument(graph).ainvoke({})


async def in_pydantic_ai(tool: Tool, instrument: Instrument, log: Any, calls: int) -> None:
    from pydantic_ai import Agent, RunContext, ToolCallPart
    from pydantic_ai.models.test import TestModel

    async def repeat(ctx: RunContext[None]) -> None:
        for number in range(calls):
            await ctx.tool_manager.handle_call(ToolCallPart("find_order", ORDER, str(number)))

    with log.turn(pair=PAIR):
        await instrument(Agent(TestModel(call_tools=["repeat"]), name="desk", tools=[tool, repeat])).run("Hello")


async def in_openai_agents(tool: Tool, instrument: Instrument, log: Any, calls: int) -> None:
    import agents
    from agents.testing import ScriptedModel, assistant_message
    from agents.tool_context import ToolContext

    class Repeat(agents.AgentHooks):
        async def on_start(self, context: Any, agent: Any) -> None:
            arguments = json.dumps(ORDER)
            (runnable,) = await agent.get_all_tools(context)
            for number in range(calls):
                call = ToolContext(None, tool_name="find_order", tool_call_id=str(number), tool_arguments=arguments)
                await runnable.on_invoke_tool(call, arguments)

    model = ScriptedModel([[assistant_message("Done")]])
    agent = agents.Agent(name="desk", model=model, tools=[agents.function_tool(tool)], hooks=Repeat())
    with log.turn(pair=PAIR):
        await agents.Runner.run(instrument(agent), "Hello", run_config=agents.RunConfig(tracing_disabled=True))


FRAMEWORKS = {
    "own loop": in_own_loop,
    "LangGraph": in_langgraph,
    "Pydantic AI": in_pydantic_ai,
    "OpenAI Agents SDK": in_openai_agents,
}


class _Sink(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def _added(play: Callable[..., Any], result: object, log: Any, provider: Any, rounds: int) -> list[list[float]]:
    """Return the CPU microseconds that we, and that a bare span, add to a call in each round, flush included."""
    tracer = provider.get_tracer("bare")

    async def find_order(order: str) -> object:
        """Look an order up."""
        return result

    @functools.wraps(find_order)
    async def in_a_span(order: str) -> object:
        with tracer.start_as_current_span("execute_tool find_order"):
            return await find_order(order)

    def microseconds(tool: Tool, instrument: Instrument) -> float:
        started = time.process_time()
        asyncio.run(play(tool, instrument, log, CALLS_A_ROUND))
        if not (log.flush(60) and provider.force_flush()):
            raise SystemExit("A flush did not finish, so the figures would mean nothing.")
        return (time.process_time() - started) / CALLS_A_ROUND * 1e6

    setups = [(find_order, lambda plain: plain), (find_order, log.instrument), (in_a_span, lambda plain: plain)]
    timed = [[microseconds(*setup) for setup in setups] for _ in range(rounds + 1)][1:]  # the first warms up
    return [[times[which] - times[0] for times in timed] for which in (1, 2)]


def report(rounds: int) -> None:
    from otel_novaberg import Action, connect

    sink = ThreadingHTTPServer(("127.0.0.1", 0), _Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    provider, rows = exporting_to(f"http://127.0.0.1:{sink.server_port}"), []
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        connect(folder, "langgraph", actions={"find_order": Action(about="order")}) as log,
    ):
        for framework, play in FRAMEWORKS.items():
            for size, result in RESULTS.items():
                ours, bare = _added(play, result, log, provider, rounds)
                found = ratios(ours, bare)
                judged = f"at most {MOST}: {verdict(0 < statistics.median(found) <= MOST)}"
                rows.append((framework, size, spread(ours, 0), spread(bare, 0), spread(found), judged))
    print_table(("a tool call in", "its result", "CPU added, µs", "by a bare span", "ratio", "target"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    report(parser.parse_args().rounds)
