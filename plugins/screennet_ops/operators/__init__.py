"""Operators: the steps of marking, tracing, retraining and upkeep."""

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
from screennet_ops.operators.upkeep import BackUpOperator, CheckStoreOperator

__all__ = [
    "AnnounceOperator",
    "ApproveOperator",
    "BackUpOperator",
    "CheckOperator",
    "CheckStoreOperator",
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
