"""One server for OTLP and the page."""

import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route

from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.runtime import Runtime
from otel_novaberg.web import cases, page
from otel_novaberg.web.access import AccessControl, is_loopback
from otel_novaberg.web.receiver import TRACES_PATH, Receiver

_SHUTDOWN_SECONDS = 5


def create_app(runtime: Runtime, *, token: str | None = None) -> Starlette:
    """Without a *token*, the app answers only requests that name a loopback host."""
    traces = Route(TRACES_PATH, Receiver(runtime).export, methods=["POST"])
    return Starlette(
        routes=[traces, *cases.routes(runtime), *page.routes(runtime)],
        middleware=[Middleware(AccessControl, token=token)],
    )


def serve(
    runtime: Runtime,
    host: str,
    port: int,
    token: str | None = None,
    *,
    on_listening: Callable[[str], None] = lambda url: None,
) -> None:
    """Answer until interrupted. Port 0 takes a free one; *on_listening* learns the URL."""
    if not token and not is_loopback(host):
        raise UsageError(f"Other machines could reach {host!r}, so it needs a token. Set NOVABERG_TOKEN.")
    config = uvicorn.Config(
        create_app(runtime, token=token),
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    with _listening(host, port) as listener, suppress(KeyboardInterrupt):
        on_listening(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or "").partition(" (while")[0]
        raise NovabergError(f"Cannot listen on {host}, port {port}: {cause}. Try another --port or --host.") from None
    # Connections inherit this. Without it, each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
