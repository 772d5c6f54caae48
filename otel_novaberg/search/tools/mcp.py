"""Offers `pipeline_search` as an MCP server, for one pair."""

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from otel_novaberg.model.record import Pair
from otel_novaberg.search.answer import Status
from otel_novaberg.search.bounds import TOOL_NAME
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.search.tools import schema
from otel_novaberg.support.parallel import off_the_loop


def serve_stdio(searcher: Searcher, pair: Pair) -> None:
    """Answer on standard input and output until the client leaves."""

    async def list_tools(*_: object) -> types.ListToolsResult:
        tool = types.Tool(
            name=TOOL_NAME,
            description=schema.DESCRIPTION,
            input_schema=schema.parameters(await off_the_loop(lambda: searcher.names(pair))),
            annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
        )
        return types.ListToolsResult(tools=[tool])

    async def call_tool(_: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name != TOOL_NAME:
            raise MCPError(types.INVALID_PARAMS, f"The only tool is {TOOL_NAME}.")
        answer = await off_the_loop(lambda: searcher.search(call.arguments or {}, pair))
        # The rows are left out, as only the text marks stored words as quoted data.
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=answer.text)], is_error=answer.status is Status.UNAVAILABLE
        )

    async def run() -> None:
        server: Server[Any] = Server(
            "otel-novaberg", version=version("otel-novaberg"), on_list_tools=list_tools, on_call_tool=call_tool
        )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())
