"""What keeps other sites out of the console: checks on each request, and headers on each reply."""

from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from screennet.runtime.listener import Listener

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# A report has its pictures and styles in it, and no script. `allow-modals` lets it be printed.
REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'; "
    "sandbox allow-modals"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_UNKNOWN_HOST = (
    "The console does not answer to that name. Use 127.0.0.1 or localhost, or have its operator "
    "give the name with --console-host.\n"
)
_OTHER_SITE = "That form came from another site, so nothing was done.\n"


class Guarded:
    """Wraps the whole console, so that no route, file or error page is left out."""

    def __init__(self, app: ASGIApp, listener: Listener, other_hosts: Collection[str]) -> None:
        self._app, self._listener = app, listener
        self._other_hosts = {host_name(host) for host in other_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers, app = Headers(scope=scope), self._app
        if not self._answers_to(host_name(headers.get("host", ""))):
            app = PlainTextResponse(_UNKNOWN_HOST, 421)
        elif scope["method"] not in ("GET", "HEAD") and _is_from_another_site(headers):
            app = PlainTextResponse(_OTHER_SITE, 403)
        await app(scope, receive, send_guarded)

    def _answers_to(self, name: str) -> bool:
        """Any site can point its own name at this machine. Under TLS, the certificate stops it."""
        if not name:
            return False
        return bool(self._listener.cert) or Listener(name).is_loopback or name in self._other_hosts


def host_name(host: str) -> str:
    """Return a Host header without its port, or nothing if it is malformed."""
    try:
        parts = urlsplit(f"//{host}")
        is_bare = parts.netloc == host and "@" not in host and parts.port != 0
    except ValueError:
        return ""
    return parts.hostname or "" if is_bare else ""


def _is_from_another_site(headers: Headers) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site != "same-origin"
    origin = headers.get("origin")  # older browsers send only this
    return origin is not None and origin.partition("://")[2] != headers["host"]
