"""When the watermark DAG runs: by the clock, on an Asset's events, or both."""

from typing import Any

from airflow.sdk import DAG, Asset, AssetWatcher

from screennet.errors import UsageError
from screennet_ops.config import START, option


def marking_schedule() -> Any:
    clock, name, queue = option("schedule"), option("asset"), option("asset_sqs_queue")
    if not name:
        if queue:
            raise UsageError("[screennet] asset_sqs_queue needs [screennet] asset too")
        return clock
    assets = [Asset(name, watchers=[_watcher(queue)] if queue else [])]
    if not clock:
        return assets
    try:
        from airflow.sdk import AssetOrTimeSchedule
    except ImportError:  # before Airflow 3.2
        from airflow.timetables.assets import AssetOrTimeSchedule  # type: ignore[assignment]
    # Only a DAG knows how Airflow reads a schedule such as `@daily`.
    timetable: Any = DAG("clock", schedule=clock, start_date=START).timetable
    return AssetOrTimeSchedule(timetable=timetable, assets=assets)


def _watcher(queue: str) -> AssetWatcher:
    from airflow.providers.amazon.aws.triggers.sqs import SqsSensorTrigger

    trigger = SqsSensorTrigger(sqs_queue=queue, aws_conn_id="screennet_s3", max_messages=10)
    return AssetWatcher(name="screennet_sqs", trigger=trigger)
