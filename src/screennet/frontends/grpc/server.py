"""Starting the service, telling of its health, and stopping it."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from screennet.errors import ScreenNetError, cause_of
from screennet.frontends.grpc.calls import Calls
from screennet.frontends.grpc.messages import SERVICE
from screennet.frontends.grpc.methods import Methods
from screennet.runtime.listener import Listener
from screennet.service import metrics
from screennet.service.callers import Callers
from screennet.service.jobs import Policy
from screennet.service.pool import Pool

CHECK_SECONDS = 5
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


@dataclass(frozen=True)
class Capacity:
    cores: int
    workers: int
    calls: int
    seconds: float
    """For one call."""
    grace: float


@dataclass(frozen=True)
class Service:
    listener: Listener
    metrics_port: int | None
    callers: Callers
    policy: Policy
    capacity: Capacity
    check: Callable[[], object]
    """Raises if what the calls depend on is down."""
    confirm: Callable[[int], None]
    """Tells the ledger that a recorded file has been sent."""
    say: Callable[[str], None]
    log: Callable[[str], None]

    async def run(self) -> None:
        """Answer calls until SIGTERM or SIGINT, and then let those in hand finish."""
        capacity, stopping = self.capacity, asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopping.set)
        async with AsyncExitStack() as started:
            pool = Pool(self.policy, capacity.cores)
            calls = Calls(self.callers, capacity.calls, capacity.seconds, self.log)
            metrics.CALLS.set_function(lambda: calls.in_hand)
            metrics.JOBS.set_function(lambda: pool.jobs)
            await started.enter_async_context(pool.running(capacity.workers))

            handlers = [Methods(calls, pool, self.policy, self.confirm).handler()]
            server = grpc.aio.server(handlers=handlers, options=list(_OPTIONS.items()))
            states = health.aio.HealthServicer()
            await states.set(SERVICE, _Health.SERVING)
            health_pb2_grpc.add_HealthServicer_to_server(states, server)
            names = SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME
            reflection.enable_server_reflection(names, server)
            address = self.listener.bind(server)
            if self.metrics_port is not None:
                url = started.enter_context(metrics.exposed(self.listener, self.metrics_port))
                self.say(f"Metrics at {url}")
            await server.start()
            self.say(f"Serving on {address}")

            watching = asyncio.create_task(self._watch(states))
            await stopping.wait()
            watching.cancel()
            await states.enter_graceful_shutdown()
            await self._stop(server, calls)

    async def _watch(self, states: health.aio.HealthServicer) -> None:
        before = None
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            try:
                await asyncio.to_thread(self.check)
                trouble = None
            except (ScreenNetError, OSError) as error:
                trouble = cause_of(error)
            if trouble != before:
                self.log(f"warning: not serving: {trouble}" if trouble else "serving again")
                await states.set(SERVICE, _Health.NOT_SERVING if trouble else _Health.SERVING)
            before = trouble

    async def _stop(self, server: grpc.aio.Server, calls: Calls) -> None:
        self.log(f"stopping, with {calls.in_hand} in hand")
        closing = asyncio.create_task(server.stop(self.capacity.grace))
        while calls.in_hand:  # past the grace, they are cancelled
            await asyncio.sleep(0.05)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.shield(closing), FLUSH_SECONDS)
        await server.stop(None)
        await closing
