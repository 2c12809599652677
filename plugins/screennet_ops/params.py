"""A run's param, as an operator's argument."""

from typing import Any

from airflow.sdk.definitions.param import DagParam


class ParamValue(DagParam):
    """Like `dag.param(name)`, which Airflow 3.1.0 can store only inside a dict."""

    def serialize(self) -> dict[str, Any]:
        return super().serialize() | {"default": None}
