"""Putting the findings into the report's template."""

import base64
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import jinja2

from screennet.errors import UsageError
from screennet.installation.ledger.history import Receipt
from screennet.installation.ledger.traces import Case, TraceRecord
from screennet.installation.opening import Installation
from screennet.runtime.durable import draft_of
from screennet.storage import LocalLocation
from screennet.tracing.hints import Hints
from screennet.tracing.job import Finding
from screennet.tracing.report.exhibits import Exhibit, exhibits
from screennet.tracing.report.histogram import Histogram
from screennet.tracing.score import NAMING_BOUND, Score
from screennet.tracing.verdict import Verdict

# A leaked book would make a file too large to open. Pages that differ are shown first.
MOST_EXHIBITS = 12
# A reader may have opened one document every day for years.
MOST_RECEIPTS = 20
UNDELIVERED = ("failed", "unconfirmed")


@dataclass(frozen=True)
class Section:
    verdict: Verdict
    files: dict[str, str]
    named: list[tuple[Score, list[Receipt]]]
    needed: float
    histogram: Histogram | None
    exhibits: list[Exhibit]
    found: int
    compared: int
    differing: list[tuple[str, int]]
    """The origin and page of each exhibit with differences, shown or not."""
    unmarked: list[str]
    """The images in which no named copy's mark stands out."""
    record: TraceRecord | None
    earlier_scores: int
    """Those of other traces of this leak, which count in the bound."""

    def was_delivered_to(self, name: str) -> bool:
        own = (one for score, receipts in self.named if score.copy.name == name for one in receipts)
        return any(receipt.delivery not in UNDELIVERED for receipt in own)


def write_report(
    typed: str, findings: Iterable[Finding], hints: Hints, case: Case, installation: Installation
) -> list[Verdict]:
    """Write the report, and return its verdicts. A bad path is refused before any is traced."""
    location = installation.storage.at(typed)
    if not isinstance(location, LocalLocation) or location.path.suffix.lower() != ".html":
        raise UsageError(f"{location.name}: the report must be a file on this machine, named .html")
    with draft_of(location.path, private=True) as draft:
        sections = [section_of(finding, installation) for finding in findings]
        draft.write_bytes(render_report(sections, hints, case))
    return [section.verdict for section in sections]


def render_report(sections: Sequence[Section], hints: Hints, case: Case) -> bytes:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    templates.filters |= {"jpeg": _data_url, "zeros": zeros_in}
    templates.globals |= {"most_receipts": MOST_RECEIPTS, "undelivered": UNDELIVERED}
    page = templates.get_template("report.html").render(
        sections=sections,
        hints=hints,
        case=case,
        now=datetime.now(UTC),
        version=version("screennet"),
    )
    return page.encode(errors="backslashreplace")


def section_of(finding: Finding, installation: Installation) -> Section:
    scores, history = finding.scores, installation.ledger.history
    named = scores.within(NAMING_BOUND) if scores else []
    shown: list[Exhibit] = []
    found, compared, differing, marked = 0, 0, [], set()
    for exhibit in exhibits(finding.seen, named, installation):
        found, compared = found + 1, compared + exhibit.is_compared
        if exhibit.differences and exhibit.is_sure:
            differing.append((exhibit.origin, exhibit.page))
        if exhibit.is_marked:
            marked.add(exhibit.origin)
        shown = sorted([*shown, exhibit], key=lambda one: not one.differences)[:MOST_EXHIBITS]
    receipts = (
        history.receipts(document=s.copy.document, recipient=s.copy.recipient) for s in named
    )
    return Section(
        finding.verdict,
        finding.files,
        list(zip(named, map(list, receipts), strict=True)),
        scores.needed() if scores else 0,
        Histogram.of(scores, named) if scores and scores.tests else None,
        shown,
        found,
        compared,
        differing,
        [origin for origin in finding.origins if origin not in marked],
        finding.record,
        scores.earlier_tests if scores else 0,
    )


def _data_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def zeros_in(bound: float) -> int:
    """Return the most zeros after a 1 for which the chance is still under one in that number."""
    return math.floor(-math.log10(bound))
