"""The steps of a marking run. Only names, locations and counts pass through XCom."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from airflow.providers.common.compat.sdk import AirflowFailException, AirflowSkipException
from airflow.sdk import BaseOperator, Context

from screennet.frontends.bulk.request import Request
from screennet.frontends.bulk.summary import Summary
from screennet_ops import metrics
from screennet_ops.config import most_batches, slots
from screennet_ops.operators.base import (
    BatchOperator,
    ClosingOperator,
    ScreenNetOperator,
    pdf_password,
    refuse_unknown_params,
    run_name,
)

_COUNTED = ("copies", "failures", "withdrawn")
_LEFT = ("backlog", "known_failures", "unfinished", "removed")


class PlanOperator(ScreenNetOperator):
    """Work out which copies are due, and return the batches. `request` has the DAG's params."""

    template_fields: Sequence[str] = ("request",)
    is_first_step = True

    def __init__(self, *, request: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.request = request

    def execute(self, context: Context) -> list[str]:
        from screennet.frontends.bulk.plan import plan_marking

        refuse_unknown_params(context)
        with self.installation() as installation, metrics.timed("marking", "plan_time"):
            request = Request.from_params(**self.request)
            plan = plan_marking(installation, run_name(context), request, most_batches(), slots())
        for warning in plan.warnings:
            self.log.warning("%s", warning)
        self.log.info("%d documents listed; %d batches", plan.documents, len(plan.batches))
        if plan.removed and not plan.withdraw:
            self.log.warning("%d copies are no longer wanted; see the manifest", plan.removed)
        return plan.work


class MarkOperator(BatchOperator):
    """Mark, record and publish one batch, or withdraw. Returns the number of copies made."""

    def execute(self, context: Context) -> int:
        self.prepare_process()
        from screennet.frontends.bulk.batch import mark_batch

        with self.installation() as installation, metrics.timed("marking", "batch_time"):
            return mark_batch(installation, run_name(context), self.batch, pdf_password())


class ManifestOperator(ClosingOperator):
    """Write the run's manifest. Returns its location and its counts."""

    def execute(self, context: Context) -> dict[str, Any]:
        from screennet.frontends.bulk.manifest import write_manifest

        self.require_plan()
        with self.installation() as installation:
            summary = asdict(write_manifest(installation, run_name(context)))
        metrics.count("marking", **{name: summary[name] for name in _COUNTED})
        metrics.gauge("marking", **{name: summary[name] for name in _LEFT})
        return summary


class _SummaryOperator(BaseOperator):
    template_fields: Sequence[str] = ("summary",)

    def __init__(self, *, summary: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.summary = summary


class AnnounceOperator(_SummaryOperator):
    """Emit the outlets, with the summary as their extra, if the run delivered any copy."""

    def execute(self, context: Context) -> None:
        if not self.summary["copies"]:
            raise AirflowSkipException("no copy was delivered")
        for asset in self.outlets:
            context["outlet_events"][asset].extra = self.summary


class CheckOperator(_SummaryOperator):
    """Fail the run if it was the first to meet a bad document, or if a batch did not finish."""

    def execute(self, context: Context) -> None:
        if cause := Summary(**self.summary).why_failed():
            raise AirflowFailException(cause)
