"""Offers tools to an MCP client on standard input and output. It serves both major versions of the package mcp."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from otel_novaberg.support.parallel import off_the_loop


class McpTool(NamedTuple):
    description: str
    schema: Callable[[], dict[str, Any]]
    call: Callable[[Any], tuple[str, bool]]  # gives the result's text, and whether that is an error
    only_reads: bool


def serve_stdio(tools: Mapping[str, McpTool]) -> None:
    """Answer until the client leaves."""

    # The protocol's own field names are the same in both versions, and Python's are not.
    async def list_tools(*_: object) -> types.ListToolsResult:
        listed = [
            {
                "name": name,
                "description": tool.description,
                "inputSchema": await off_the_loop(tool.schema),
                "annotations": {"readOnlyHint": tool.only_reads, "openWorldHint": False},
            }
            for name, tool in tools.items()
        ]
        return types.ListToolsResult.model_validate({"tools": listed})

    async def call_tool(name: str, arguments: object) -> types.CallToolResult:
        text, is_error = f"The tools are: {', '.join(tools)}.", True
        if name in tools:
            text, is_error = await off_the_loop(partial(tools[name].call, arguments or {}))
        return types.CallToolResult.model_validate({"content": [{"type": "text", "text": text}], "isError": is_error})

    async def run() -> None:
        server: Any
        if hasattr(Server, "call_tool"):
            server = Server("otel-novaberg", version=version("otel-novaberg"))
            server.list_tools()(lambda: list_tools())
            server.call_tool(validate_input=False)(call_tool)
        else:
            server = Server(
                "otel-novaberg",
                version=version("otel-novaberg"),
                on_list_tools=list_tools,
                on_call_tool=lambda _, call: call_tool(call.name, call.arguments),
            )
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    asyncio.run(run())
