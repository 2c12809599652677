"""ScreenNet's Airflow provider. It is glue only: the work is done by `screennet`."""

from typing import Any

_OPTIONS = {
    "schedule": "When screennet_watermark runs, as a cron expression. Unset, it runs by trigger.",
    "source": "The default of the param `source`, which scheduled runs use.",
    "out": "The default of the param `out`.",
    "recipients_file": "The default of the param `recipients_file`.",
    "max_copies": "The default of the param `max_copies`.",
    "pool": "The pool of the tasks that call the model server. Unset, it is default_pool.",
}


def get_provider_info() -> dict[str, Any]:
    option = {"type": "string", "version_added": None, "example": None, "default": ""}
    return {
        "package-name": "screennet",
        "name": "ScreenNet",
        "description": "Mark scans and PDFs for each recipient, so that a leak can be traced.",
        "connection-types": [
            {
                "connection-type": "tensorflow_serving",
                "hook-class-name": "screennet_ops.hooks.TensorFlowServingHook",
                "hook-name": "TensorFlow Serving",
            }
        ],
        "config": {
            "screennet": {
                "description": "ScreenNet's DAGs.",
                "options": {k: option | {"description": text} for k, text in _OPTIONS.items()},
            }
        },
    }
