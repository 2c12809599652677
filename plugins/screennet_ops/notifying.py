"""Telling people, through whichever of Airflow's notifiers is configured.

A message is fixed words, counts and the run's address. File names and errors stay out of it, since
either can name a recipient.
"""

import json
from importlib import import_module
from typing import Any
from urllib.parse import quote

from airflow.providers.common.compat.sdk import conf
from airflow.sdk import BaseNotifier, Context

from screennet.errors import UsageError
from screennet_ops.config import option


def notify(context: Context, news: str) -> None:
    """The notifier's templates get only `screennet`, and so cannot reach the run's params."""
    if notifier := _notifier():
        dag, run_id = context["dag"], context["run_id"]
        base = conf.get("api", "base_url", fallback="") or "http://localhost:8080"
        url = f"{base.rstrip('/')}/dags/{dag.dag_id}/runs/{quote(run_id, safe='')}"
        title = f"{dag.dag_id}: {news}"
        notifier({"screennet": {"title": title, "url": url, "text": f"{title}. See {url}"}})


def on_failure() -> dict[str, Any]:
    """Return the argument of a DAG that reports each failed run, once.

    The notifier is made now, so that a wrong one shows as an import error, and not as silence.
    """
    return {"on_failure_callback": _report_failure} if _notifier() else {}


def _report_failure(context: Context) -> None:
    notify(context, "a run timed out" if context.get("reason") == "timed_out" else "a run failed")


def _notifier() -> BaseNotifier | None:
    if not (name := option("notifier")):
        return None
    module, _, kind = name.rpartition(".")
    try:
        arguments = json.loads(option("notifier_kwargs") or "{}")
        notifier = getattr(import_module(module), kind)(**arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise UsageError(
            f"[screennet] notifier {name} cannot be made: {error}; "
            "check its name, its provider, and that notifier_kwargs is a JSON object"
        ) from None
    if not isinstance(notifier, BaseNotifier):
        raise UsageError(f"[screennet] notifier {name} is not one of Airflow's notifiers")
    return notifier
