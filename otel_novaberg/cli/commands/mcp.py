from otel_novaberg.cli.options import PairOptions, StoreOptions
from otel_novaberg.model.errors import needs_extra
from otel_novaberg.search.searcher import Searcher


def command(pair: PairOptions, options: StoreOptions) -> None:
    """Offer pipeline_search for one pair to an MCP client, on standard input and output."""
    with needs_extra("mcp"):
        from otel_novaberg.search.tools.mcp import serve_stdio
    with options.opened() as runtime:
        serve_stdio(Searcher(runtime), pair.required_pair(runtime.store))
