"""The steps of a tracing run. No recipient's name reaches XCom or the logs."""

from collections.abc import Sequence
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException
from airflow.sdk import Context

from screennet.frontends.bulk.summary import quoted
from screennet_ops import metrics
from screennet_ops.config import most_batches
from screennet_ops.notifying import notify
from screennet_ops.operators.base import (
    BatchOperator,
    ClosingOperator,
    ScreenNetOperator,
    pdf_password,
    refuse_unknown_params,
    run_name,
)


class ListLeaksOperator(ScreenNetOperator):
    """List the leaks that are due, and return the batches. `options` has the DAG's other params."""

    template_fields: Sequence[str] = ("leaks", "out", "options")
    is_first_step = True

    def __init__(
        self, *, leaks: Any, out: Any = None, options: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.leaks = leaks
        self.out = out
        self.options = options or {}

    def execute(self, context: Context) -> list[str]:
        from screennet.frontends.bulk.tracing import TraceRequest, plan_tracing

        refuse_unknown_params(context)
        request = TraceRequest(leaks=self.leaks, out=self.out, **self.options)
        with self.installation() as installation:
            return plan_tracing(installation, run_name(context), request, most_batches())


class TraceOperator(BatchOperator):
    """Trace one batch. Returns the number of leaks."""

    def execute(self, context: Context) -> int:
        self.prepare_process()
        from screennet.frontends.bulk.tracing import trace_batch

        # Airflow 3.1.0 does not say.
        user = getattr(context["dag_run"], "triggering_user_name", None) or ""
        with self.installation() as installation, metrics.timed("tracing", "batch_time"):
            return trace_batch(installation, run_name(context), self.batch, pdf_password(), user)


class VerdictsOperator(ClosingOperator):
    """Store the verdicts in one file, and return its location. Any `error` fails the task."""

    def execute(self, context: Context) -> dict[str, Any]:
        from screennet.frontends.bulk.tracing import store_verdicts

        self.require_plan()
        with self.installation() as installation:
            stored = store_verdicts(installation, run_name(context))
        if identified := stored.new_counts["identified"]:
            notify(
                context,
                f"{identified} {'leak was' if identified == 1 else 'leaks were'} identified",
            )
        metrics.count("tracing", **{x.replace("-", "_"): n for x, n in stored.new_counts.items()})
        if errors := stored.counts["error"]:
            raise AirflowFailException(
                f"leaks not traced: {errors}, among them {quoted(stored.untraced)}; "
                f"for each one's cause, see {stored.verdicts}"
            )
        return {"verdicts": stored.verdicts, "reports": stored.reports, **stored.counts}
