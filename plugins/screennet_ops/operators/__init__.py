"""Operators: the steps of marking, tracing and retraining runs."""

from screennet_ops.operators.marking import (
    AnnounceOperator,
    CheckOperator,
    ManifestOperator,
    MarkOperator,
    PlanOperator,
)
from screennet_ops.operators.retraining import (
    ApproveOperator,
    ExportOperator,
    JudgeOperator,
    PromoteOperator,
    SnapshotOperator,
    TrainOperator,
)
from screennet_ops.operators.tracing import ListLeaksOperator, TraceOperator, VerdictsOperator

__all__ = [
    "AnnounceOperator",
    "ApproveOperator",
    "CheckOperator",
    "ExportOperator",
    "JudgeOperator",
    "ListLeaksOperator",
    "ManifestOperator",
    "MarkOperator",
    "PlanOperator",
    "PromoteOperator",
    "SnapshotOperator",
    "TraceOperator",
    "TrainOperator",
    "VerdictsOperator",
]
