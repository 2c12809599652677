"""Operators."""

from collections.abc import Sequence
from typing import Any

from airflow.sdk import BaseOperator, Context
from airflow.sdk.exceptions import AirflowFailException

import screennet


class MarkOperator(BaseOperator):
    """Write a marked copy of each source for each recipient, as `screennet mark` does.

    Returns the counts of copies and warnings. A document that fails does not stop the others, but
    it fails the task. Running it again makes only the copies that are missing.
    """

    template_fields: Sequence[str] = ("sources", "recipients", "out")

    def __init__(self, *, sources: Any, recipients: Any, out: Any, **kwargs: Any) -> None:
        """`sources` and `recipients` are lists of strings, or what resolves to them at run time."""
        super().__init__(**kwargs)
        self.sources = sources
        self.recipients = recipients
        self.out = out

    def execute(self, context: Context) -> dict[str, int]:
        try:
            result = screennet.mark(self.sources, to=self.recipients, out=self.out)
        except screennet.UsageError as error:  # a retry would meet the same request
            raise AirflowFailException(str(error)) from error
        for warning in result.warnings:
            self.log.warning("%s, page %s: %s", warning.source, warning.page, warning.message)
        for failure in result.failures:
            self.log.error("%s: %s", failure.source, failure.error)
        if result.failures:
            first, count = result.failures[0], len(result.failures)
            raise screennet.ScreenNetError(f"{count} failed, first {first.source}: {first.error}")
        return {"copies": len(result.copies), "warnings": len(result.warnings)}
