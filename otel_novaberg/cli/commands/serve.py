from contextlib import closing
from typing import Annotated

import typer

from otel_novaberg.cli.options import StoreOptions
from otel_novaberg.cli.output import tell
from otel_novaberg.model.errors import needs_extra

OTLP_HTTP_PORT = 4318


def command(
    options: StoreOptions,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on, or 0 for any.")] = OTLP_HTTP_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            envvar="NOVABERG_TOKEN", help="The token that each request must carry. NOVABERG_TOKEN hides it from `ps`."
        ),
    ] = None,
) -> None:
    """Serve the web page, and receive spans by OTLP/HTTP at /v1/traces."""
    with needs_extra("serve"):
        from otel_novaberg.web.server import serve
    token = (token or "").strip()
    # Not `options.opened`: a server must also start while its store is down.
    with closing(options.runtime()) as runtime:
        location = runtime.store.location

        def announce(url: str) -> None:
            tell(f"Page:  {url}/" + ("  (any user name; the token is the password)" if token else ""))
            tell(f"OTLP:  {url}/v1/traces")
            tell(f"Store: {location}, with the profile {runtime.profile.name}. Ctrl-C stops.")

        serve(runtime, host, port, token, on_listening=announce)
