"""The `[screennet]` section of Airflow's configuration, which DAG files can read as they parse."""

from airflow.providers.common.compat.sdk import conf


def option(name: str) -> str | None:
    return conf.get("screennet", name, fallback="") or None


def pool() -> str:
    return option("pool") or "default_pool"


def most_batches() -> int:
    return int(conf.getint("core", "max_map_length", fallback=1024))
