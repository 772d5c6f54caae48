"""The commands that answer questions from the log: `search` and `mcp`."""

from typing import Annotated

import typer

from otel_novaberg.cli.options import Options, PairOptions, StoreOptions
from otel_novaberg.cli.output import show, show_json
from otel_novaberg.model.errors import needs_extra
from otel_novaberg.reflection.self_report import searcher_of
from otel_novaberg.search.answer import Status


def search_command(
    options: Options,
    question: Annotated[list[str], typer.Argument(help="A question in German or English, or a few keywords.")],
    zeitraum: Annotated[str | None, typer.Option(help="A period, such as 'gestern' or 'last 20 turns'.")] = None,
) -> None:
    """Ask the log, and get the answer that the agent would get."""
    with options.opened() as runtime:
        pair = options.required_pair(runtime.store)
        answer = searcher_of(runtime).search(" ".join(question), pair, zeitraum)
    if options.as_json:
        show_json(answer.as_dict())
    else:
        show(*answer.text.splitlines())
    if answer.status is Status.UNAVAILABLE:
        raise typer.Exit(1)


def mcp_command(pair: PairOptions, options: StoreOptions) -> None:
    """Offer pipeline_search for one pair to an MCP client, on standard input and output."""
    with needs_extra("mcp"):
        from otel_novaberg.search.tools.mcp import serve_stdio
    with options.opened() as runtime:
        serve_stdio(searcher_of(runtime), pair.required_pair(runtime.store))
