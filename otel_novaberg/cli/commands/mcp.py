from otel_novaberg.cli import options
from otel_novaberg.model.errors import needs_extra
from otel_novaberg.search.searcher import Searcher


def command(
    user: options.UserOption = None,
    character: options.CharacterOption = None,
    store: options.StoreOption = None,
    profile: options.ProfileOption = None,
) -> None:
    """Offer pipeline_search for one pair to an MCP client, on standard input and output."""
    with needs_extra("mcp"):
        from otel_novaberg.search.tools.mcp import serve_stdio
    with options.opened(store, profile) as runtime:
        serve_stdio(Searcher(runtime), options.required_pair(runtime.store, user, character))
