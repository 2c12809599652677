"""Starting the HTTP server, reporting its health, and stopping it."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from screennet.errors import UsageError
from screennet.runtime.listener import Listener
from screennet.service.service import Service

# Longer than load balancers keep an idle connection, so that they are the ones to close it.
KEEP_ALIVE_SECONDS = 75


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave them to `hosting.host`, which stops all the front ends together."""
        yield


class HttpServer:
    """A `FrontEnd`. It takes its port at once, so that a wrong one fails before work starts."""

    def __init__(
        self, service: Service, app: FastAPI, listener: Listener, announce: Callable[[str], None]
    ) -> None:
        """`announce` is given the server's URL, once it answers."""
        self._service, self._app, self._announce = service, app, announce
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            access_log=False,  # a URL can name a recipient, or be a secret
            log_level="error",
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=round(service.capacity.grace),
            ssl_certfile=listener.cert,
            ssl_keyfile=listener.key,
            ssl_ca_certs=str(listener.client_ca) if listener.client_ca else None,
            ssl_cert_reqs=ssl.CERT_REQUIRED if listener.client_ca else ssl.CERT_NONE,
        )
        try:
            config.load()
            family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
            self._socket = socket.create_server((listener.bare_host, listener.port), family=family)
        except OSError as error:
            raise UsageError(
                f"cannot serve HTTP on {listener.address(listener.port)}: {error}; "
                "check the host, the port and any TLS files"
            ) from error
        # Connections inherit this. Without it, a reply's body waits for its head to be answered.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._server = _Uvicorn(config)
        self.url = listener.url(self._socket.getsockname()[1])

    async def start(self) -> None:
        await self.report_health(is_well=True)
        self._serving = asyncio.create_task(self._server.serve([self._socket]))
        self._announce(self.url)

    async def report_health(self, is_well: bool) -> None:
        self._app.state.is_ready = is_well

    async def stop(self) -> None:
        await self.report_health(is_well=False)
        self._server.should_exit = True
        await self._serving
        await self._service.until_idle()  # uvicorn cancels the calls that outlast the grace
