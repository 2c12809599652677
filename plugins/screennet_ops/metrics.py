"""Counts and times, for whichever of StatsD and OpenTelemetry Airflow sends its own to."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from airflow.providers.common.compat.sdk import Stats


def count(subject: str, **amounts: int) -> None:
    for name, amount in amounts.items():
        Stats.incr(f"screennet.{subject}.{name}", count=amount)


def gauge(subject: str, **values: int) -> None:
    for name, value in values.items():
        Stats.gauge(f"screennet.{subject}.{name}", value)


@contextmanager
def timed(subject: str, name: str) -> Iterator[None]:
    """Report how long the block took, if it succeeds."""
    start = time.monotonic()
    yield
    Stats.timing(f"screennet.{subject}.{name}", timedelta(seconds=time.monotonic() - start))
