"""The `[screennet]` section of Airflow's configuration, which DAG files can read as they parse."""

from datetime import UTC, datetime, timedelta
from typing import Any

from airflow.providers.common.compat.sdk import conf

from screennet_ops import OPTIONS

START = datetime(2026, 1, 1, tzinfo=UTC)
# A run that hangs would otherwise hold back every later backup, and tell nobody.
LONGEST_UPKEEP = timedelta(days=3)


def option(name: str) -> str | None:
    return conf.get("screennet", name, fallback="") or OPTIONS[name][1] or None


def flag(name: str, default: bool) -> bool:
    return bool(conf.getboolean("screennet", name)) if option(name) else default


def number(name: str) -> int | None:
    return int(conf.getint("screennet", name)) if option(name) else None


def queue(name: str) -> dict[str, Any]:
    """Return the argument that sends a task to a queue, or none to leave it on the default one."""
    return {"queue": option(name)} if option(name) else {}


def batch_task() -> dict[str, Any]:
    """Return the arguments of a task that works through a batch."""
    hours = float(str(option("task_hours")))
    return {"pool": option("pool"), "execution_timeout": timedelta(hours=hours)}


def slots() -> int:
    return max(number("slots") or int(conf.getint("core", "parallelism")), 1)


def most_batches() -> int:
    return int(conf.getint("core", "max_map_length", fallback=1024))
