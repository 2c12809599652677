"""ScreenNet's Airflow provider. It is glue only: the work is done by `screennet`."""

from typing import Any

_MARKING_PARAMS = (
    "source",
    "out",
    "recipients_file",
    "keep_text",
    "flatten",
    "ink",
    "style",
    "strength",
    "renderer",
    "notice",
    "max_copies",
)

# Each option's description and default.
OPTIONS = {
    "schedule": ("When screennet_watermark runs, in cron's form. Unset, it runs by trigger.", ""),
    "asset": ("An Asset whose events start screennet_watermark.", ""),
    "asset_sqs_queue": ("The URL of an SQS queue whose messages are that Asset's events.", ""),
    "notifier": ("The class of the notifier that tells people of failures and findings.", ""),
    "notifier_kwargs": ("That notifier's arguments, in JSON.", ""),
    "slots": ("How many batches can run at once. Unset, it is [core] parallelism.", ""),
    "pool": ("The pool of the tasks that call the model server.", "default_pool"),
    "task_hours": ("How long one batch may take before it is stopped and tried again.", "6"),
    **{
        name: (f"The default of the param `{name}`, which scheduled runs use.", "")
        for name in _MARKING_PARAMS
    },
    "retrain_schedule": ("When screennet_retrain runs, if retrain_pages is set.", "0 2 * * *"),
    "retrain_queue": ("The queue of the tasks that train and export, such as on a GPU.", ""),
    **{
        f"retrain_{name}": (f"The default of screennet_retrain's param `{name}`.", "")
        for name in ("pages", "pairs", "preset", "steps", "batch", "keep_encoder", "approval")
    },
    "upkeep_schedule": ("When screennet_upkeep runs, if upkeep_backup is set.", "0 4 * * *"),
    **{
        f"upkeep_{name}": (f"The default of screennet_upkeep's param `{name}`.", "")
        for name in ("backup", "check")
    },
}


def get_provider_info() -> dict[str, Any]:
    common: dict[str, Any] = {"type": "string", "version_added": None, "example": None}
    options = {
        name: common | {"description": text, "default": default}
        for name, (text, default) in OPTIONS.items()
    }
    options["notifier_kwargs"]["sensitive"] = True  # it can hold a token
    return {
        "package-name": "screennet",
        "name": "ScreenNet",
        "description": "Mark scans and PDFs for each recipient, so that a leak can be traced.",
        "connection-types": [
            {
                "connection-type": "tensorflow_serving",
                "hook-class-name": "screennet_ops.hooks.TensorFlowServingHook",
                "hook-name": "TensorFlow Serving",
                "ui-field-behaviour": {"hidden-fields": ["schema", "login", "password"]},
            }
        ],
        "config": {"screennet": {"description": "ScreenNet's DAGs.", "options": options}},
    }
