"""Running a service behind its front ends, until a signal stops them."""

import asyncio
import signal
from collections.abc import Sequence
from typing import Protocol

from screennet.service.service import Service


class FrontEnd(Protocol):
    """A server that speaks one protocol."""

    async def start(self) -> None:
        """Return once it listens."""

    async def report_health(self, is_well: bool) -> None: ...

    async def stop(self) -> None:
        """Take no new calls, and give those in progress the service's time of grace."""


async def host(service: Service, front_ends: Sequence[FrontEnd]) -> None:
    """Answer calls until SIGTERM or SIGINT, and then let those in progress finish."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    async with service.running():
        for front_end in front_ends:
            await front_end.start()
        reporting = asyncio.create_task(_report_health(service, front_ends))
        await stopping.wait()
        reporting.cancel()
        service.log(f"stopping, with {service.calls.in_progress} in hand")
        await asyncio.gather(*(front_end.stop() for front_end in front_ends))


async def _report_health(service: Service, front_ends: Sequence[FrontEnd]) -> None:
    async for is_well in service.health_changes():
        for front_end in front_ends:
            await front_end.report_health(is_well)
