"""The steps of a retraining run. They pass their work through the store, and never get the key."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from airflow.providers.common.compat.sdk import AirflowSkipException
from airflow.providers.standard.operators.hitl import ApprovalOperator
from airflow.sdk import Context

from screennet.learning.retraining.request import Request
from screennet_ops import metrics
from screennet_ops.notifying import notify
from screennet_ops.operators.base import ScreenNetOperator, refuse_unknown_params, run_name


class SnapshotOperator(ScreenNetOperator):
    """Copy a sample of the pages and pairs into the store. `request` has `Request`'s fields.

    It skips the rest of the run if training could not pay.
    """

    template_fields: Sequence[str] = ("request",)
    is_first_step = True

    def __init__(self, *, request: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.request = request

    def execute(self, context: Context) -> dict[str, int]:
        from screennet.installation.run_files import Run, shared_location
        from screennet.learning.retraining.judge import reason_not_to_train
        from screennet.learning.retraining.snapshot import take_snapshot

        refuse_unknown_params(context)
        with self.records() as (records, storage):
            run, locate = (
                Run(records.store, run_name(context)),
                partial(shared_location, storage=storage),
            )
            snapshot = take_snapshot(records, run, Request(**self.request), locate)
            decision = reason_not_to_train(run, records.store)
        for problem in snapshot.skipped:
            self.log.warning("Skipped %r", problem)
        if decision:
            _count(decision.outcome)
            if decision.outcome == "too few pages":
                notify(context, "there are too few pages to judge a candidate by")
            reasons = "; ".join(decision.reasons)
            raise AirflowSkipException(f"{decision.heading}: {reasons}; see {decision.report}")
        names = "pages", "pairs", "held_out", "captures", "held_out_captures", "skipped"
        return {name: len(getattr(snapshot, name)) for name in names}


class TrainOperator(ScreenNetOperator):
    """Train the moire network, and then the encoder and decoders, from the current release."""

    def execute(self, context: Context) -> None:
        from screennet.installation.run_files import Run
        from screennet.learning.retraining.candidate import train_candidate

        with self.records() as (records, _), metrics.timed("retraining", "train_time"):
            train_candidate(Run(records.store, run_name(context)), records.store)


class ExportOperator(ScreenNetOperator):
    """Make a candidate release of the trained weights. Returns its id."""

    def execute(self, context: Context) -> str:
        from screennet.installation.run_files import Run
        from screennet.learning.retraining.candidate import export_candidate

        with self.records() as (records, _):
            return export_candidate(Run(records.store, run_name(context)), records.store)


class JudgeOperator(ScreenNetOperator):
    """Score the candidate on the held-out pages. Returns the decision and its report's location."""

    def execute(self, context: Context) -> dict[str, Any]:
        from screennet.installation.run_files import Run
        from screennet.learning.retraining.judge import judge

        with self.records() as (records, _):
            decision = judge(Run(records.store, run_name(context)), records.store)
        self.log.info("%s: %s", decision.outcome, "; ".join(decision.reasons))
        _count(decision.outcome)
        return asdict(decision)


class ApproveOperator(ApprovalOperator):
    """Let an accepted candidate through, after a person has approved it if that is required."""

    template_fields: Sequence[str] = (*ApprovalOperator.template_fields, "decision", "required")

    def __init__(self, *, decision: Any, required: Any, **kwargs: Any) -> None:
        super().__init__(subject="Promote the retrained release?", **kwargs)
        self.decision = decision
        self.required = required

    def execute(self, context: Context) -> None:
        if self.decision["outcome"] == "rejected":
            notify(context, "a candidate was rejected")
        if self.decision["outcome"] != "accepted":
            raise AirflowSkipException(f"{self.decision['outcome']}; see {self.decision['report']}")
        if self.required:
            self.params.clear()  # or the run's params are offered to the approver, as a form
            self.body = self.decision["table"]
            notify(context, "a candidate awaits approval")
            super().execute(context)


class PromoteOperator(ScreenNetOperator):
    """Make the candidate current. Returns its id and its version on the model server."""

    def execute(self, context: Context) -> dict[str, Any]:
        from screennet.installation.run_files import Run
        from screennet.learning.retraining.judge import promote_candidate

        with self.records() as (records, _):
            promotion = promote_candidate(Run(records.store, run_name(context)), records)
        return {"release": promotion.release, "version": promotion.version}


def _count(outcome: str) -> None:
    metrics.count("retraining", **{outcome.replace(" ", "_"): 1})
