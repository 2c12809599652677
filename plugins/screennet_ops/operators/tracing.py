"""The steps of a tracing run. No recipient's name reaches XCom or the logs."""

from collections.abc import Sequence
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException
from airflow.sdk import Context

from screennet.frontends.bulk.summary import quoted
from screennet_ops.config import most_batches
from screennet_ops.operators.base import (
    BatchOperator,
    ClosingOperator,
    ScreenNetOperator,
    pdf_password,
    refuse_unknown_params,
    run_name,
)


class ListLeaksOperator(ScreenNetOperator):
    """List the leaks, and return the batches."""

    template_fields: Sequence[str] = ("leaks", "out")
    is_first_step = True

    def __init__(self, *, leaks: Any, out: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.leaks = leaks
        self.out = out

    def execute(self, context: Context) -> list[str]:
        from screennet.frontends.bulk.tracing import plan_tracing

        refuse_unknown_params(context)
        with self.installation() as installation:
            return plan_tracing(
                installation, run_name(context), self.leaks, self.out, most_batches()
            )


class TraceOperator(BatchOperator):
    """Trace one batch. Returns the number of leaks."""

    def execute(self, context: Context) -> int:
        from screennet.frontends.bulk.tracing import trace_batch

        user = (
            getattr(context["dag_run"], "triggering_user_name", None) or ""
        )  # not in Airflow 3.1.0
        with self.installation() as installation:
            return trace_batch(installation, run_name(context), self.batch, pdf_password(), user)


class VerdictsOperator(ClosingOperator):
    """Store the verdicts in one file, and return its location. Any `error` fails the task."""

    def execute(self, context: Context) -> dict[str, Any]:
        from screennet.frontends.bulk.tracing import store_verdicts

        self.require_plan()
        with self.installation() as installation:
            stored = store_verdicts(installation, run_name(context))
        if errors := stored.counts["error"]:
            raise AirflowFailException(
                f"leaks not traced: {errors}, among them {quoted(stored.untraced)}; "
                f"for each one's cause, see {stored.verdicts}"
            )
        return {"verdicts": stored.verdicts, **stored.counts}
