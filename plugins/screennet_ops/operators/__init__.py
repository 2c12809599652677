"""Operators: the steps of a marking run, and of a tracing run."""

from screennet_ops.operators.marking import (
    AnnounceOperator,
    CheckOperator,
    ManifestOperator,
    MarkOperator,
    PlanOperator,
)
from screennet_ops.operators.tracing import ListLeaksOperator, TraceOperator, VerdictsOperator

__all__ = [
    "AnnounceOperator",
    "CheckOperator",
    "ListLeaksOperator",
    "ManifestOperator",
    "MarkOperator",
    "PlanOperator",
    "TraceOperator",
    "VerdictsOperator",
]
