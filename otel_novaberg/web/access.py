"""Access control and security headers, as one middleware in front of every route."""

import hmac
from base64 import b64decode
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from otel_novaberg.web.receiver import TRACES_PATH, failure_reply

_READING_METHODS = ("GET", "HEAD", "OPTIONS")
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class AccessControl:
    """With a token, each request must carry it. Without one, it must be addressed to this machine."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> Response | None:
        if self._token:
            if not hmac.compare_digest(_sent_token(request), self._token.encode()):
                refusal = _refused(request, 401, "Send the token as `Authorization: Bearer TOKEN`, or as the password.")
                # This makes a browser ask for it.
                refusal.headers["WWW-Authenticate"] = 'Basic realm="otel-novaberg", charset="UTF-8"'
                return refusal
        # Any site can point a name of its own at 127.0.0.1, and would then read the page as its own.
        elif not is_loopback(_host_name(request)):
            return _refused(request, 403, "Without a token, this server answers only as localhost. Set NOVABERG_TOKEN.")
        if request.method not in _READING_METHODS and _is_from_another_site(request):
            return _refused(request, 403, "A page of another site may change nothing here.")
        return None


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _host_name(request: Request) -> str:
    try:
        return urlsplit("//" + request.headers.get("host", "")).hostname or ""
    except ValueError:
        return ""


def _sent_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


def _is_from_another_site(request: Request) -> bool:
    """Tell a cross-site request by two headers that a browser sends and no page can forge. Other clients pass."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != request.headers.get("host", "").lower()


def _refused(request: Request, status: int, message: str) -> Response:
    if request.scope["path"] == TRACES_PATH:
        return failure_reply(request, status, message)
    return PlainTextResponse(message, status)
