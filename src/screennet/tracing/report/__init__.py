"""The investigator's report: one HTML file that needs nothing else."""

from screennet.tracing.report.page import write_report

__all__ = ["write_report"]
