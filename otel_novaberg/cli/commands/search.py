"""The commands that answer questions from the log: `search` and `mcp`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from otel_novaberg.cli.options import PairOptions, StoreOptions, WideOptions
from otel_novaberg.cli.output import show
from otel_novaberg.model.errors import needs_extra
from otel_novaberg.model.record import UserPair
from otel_novaberg.query.compiler import SEARCH_TOOL
from otel_novaberg.reflection.rules.memory_tools import MemoryTools
from otel_novaberg.reflection.self_report import searcher_of
from otel_novaberg.search.answer import Status
from otel_novaberg.search.tool_schema import DESCRIPTION, parameters


def search_command(
    options: WideOptions,
    question: Annotated[
        list[str],
        typer.Argument(
            help="A question in an exact form, names from the log, or JSON. With NOVABERG_MODEL, any words."
        ),
    ],
    zeitraum: Annotated[
        str | None, typer.Option(help="The period to search, such as 'gestern' or 'last 20 turns'.")
    ] = None,
) -> None:
    """Ask the log, and get the answer that the agent would get."""
    with options.opened() as runtime:
        searcher, asked = searcher_of(runtime), " ".join(question)
        if options.all_users:
            answer = searcher.answer(asked, options.scope(runtime.store), zeitraum)
        else:
            answer = searcher.search(asked, options.required_pair(runtime.store), zeitraum)
    options.report(answer.as_dict(), lambda: show(*answer.text.splitlines()))
    if answer.status is Status.UNAVAILABLE:
        raise typer.Exit(1)


def mcp_command(
    pair: PairOptions,
    options: StoreOptions,
    memory: Annotated[bool, typer.Option("--memory", help="Also offer the tools that keep the pair's habits.")] = False,
) -> None:
    """Offer pipeline_search for one pair to an MCP client, on standard input and output."""
    with needs_extra("mcp"):
        from otel_novaberg.cli.mcp_server import McpTool, serve_stdio
    with options.opened() as runtime:
        searcher, whose = searcher_of(runtime), UserPair(*pair.required_pair(runtime.store))

        def search(arguments: Any) -> tuple[str, bool]:
            # The rows are left out, as only the text marks stored words as quoted data.
            answer = searcher.search(arguments, whose)
            return answer.text, answer.status is Status.UNAVAILABLE

        def never_an_error(call: Callable[[Any], str]) -> Callable[[Any], tuple[str, bool]]:
            return lambda arguments: (call(arguments), False)

        tools = {SEARCH_TOOL: McpTool(DESCRIPTION, lambda: parameters(searcher.names(whose)), search, True)}
        for tool in MemoryTools(runtime, whose, lambda _: None).tools() if memory else ():
            tools[tool.name] = McpTool(
                tool.description, tool.schema, never_an_error(tool.call), tool.name == "list_habits"
            )
        serve_stdio(tools)
