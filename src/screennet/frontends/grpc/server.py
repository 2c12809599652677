"""Starting the gRPC server, reporting its health, and stopping it."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from screennet.frontends.grpc.messages import SERVICE
from screennet.frontends.grpc.methods import Methods
from screennet.runtime.grpc_ports import bind
from screennet.runtime.listener import Listener
from screennet.service import metrics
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


async def serve(
    service: Service, listener: Listener, metrics_port: int | None, say: Callable[[str], None]
) -> None:
    """Answer calls until SIGTERM or SIGINT, and then let those in progress finish."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with AsyncExitStack() as started:
        await started.enter_async_context(service.running())
        handlers = [Methods(service).handler()]
        server = grpc.aio.server(handlers=handlers, options=list(_OPTIONS.items()))
        states = health.aio.HealthServicer()
        await states.set(SERVICE, _Health.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(states, server)
        names = SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME
        reflection.enable_server_reflection(names, server)
        address = bind(server, listener)
        if metrics_port is not None:
            say(f"Metrics at {started.enter_context(metrics.exposed(listener, metrics_port))}")
        await server.start()
        say(f"Serving on {address}")

        reporting = asyncio.create_task(_report_health(service, states))
        await stopping.wait()
        reporting.cancel()
        await states.enter_graceful_shutdown()
        await _stop(server, service)


async def _report_health(service: Service, states: health.aio.HealthServicer) -> None:
    async for is_well in service.health_changes():
        await states.set(SERVICE, _Health.SERVING if is_well else _Health.NOT_SERVING)


async def _stop(server: grpc.aio.Server, service: Service) -> None:
    service.log(f"stopping, with {service.calls.in_progress} in hand")
    closing = asyncio.create_task(server.stop(service.capacity.grace))
    await service.until_idle()  # gRPC cancels the calls that outlast the grace
    with suppress(TimeoutError):
        await asyncio.wait_for(asyncio.shield(closing), FLUSH_SECONDS)
    await server.stop(None)
    await closing
