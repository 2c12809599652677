"""Starting the gRPC server, reporting its health, and stopping it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from screennet.frontends.grpc.messages import SERVICE
from screennet.frontends.grpc.methods import Methods
from screennet.runtime.grpc_ports import bind
from screennet.runtime.listener import Listener
from screennet.service.service import Service

# For the last replies to leave. A client that watches the health would never hang up.
FLUSH_SECONDS = 1

_Health = health_pb2.HealthCheckResponse
_OPTIONS = {
    "grpc.so_reuseport": 0,  # or a second server would silently share the port
    "grpc.keepalive_time_ms": 60_000,  # finds clients that vanished
    # Clients ping to keep a long, silent call open through a proxy.
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
    "grpc.keepalive_permit_without_calls": 1,
}


class GrpcServer:
    """A `FrontEnd`."""

    def __init__(self, service: Service, listener: Listener, say: Callable[[str], None]) -> None:
        self._service, self._listener, self._say = service, listener, say

    async def start(self) -> None:
        handlers = [Methods(self._service).handler()]
        self._server = grpc.aio.server(handlers=handlers, options=list(_OPTIONS.items()))
        self._states = health.aio.HealthServicer()
        await self.report_health(is_well=True)
        health_pb2_grpc.add_HealthServicer_to_server(self._states, self._server)
        names = SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME
        reflection.enable_server_reflection(names, self._server)
        address = bind(self._server, self._listener)
        await self._server.start()
        self._say(f"Serving on {address}")

    async def report_health(self, is_well: bool) -> None:
        await self._states.set(SERVICE, _Health.SERVING if is_well else _Health.NOT_SERVING)

    async def stop(self) -> None:
        await self._states.enter_graceful_shutdown()
        closing = asyncio.create_task(self._server.stop(self._service.capacity.grace))
        await self._service.until_idle()  # gRPC cancels the calls that outlast the grace
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(closing), FLUSH_SECONDS)
        await self._server.stop(None)
        await closing
