"""By how much each photo of a field test passes, or misses, the score that names a copy."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from screennet.learning.fieldtest.kit import Kit
from screennet.runtime.progress import Progress
from screennet.tracing.hints import Hints
from screennet.tracing.job import Finding, Tracer
from screennet.tracing.score import NAMING_BOUND


@dataclass(frozen=True)
class Margin:
    photo: str
    sheet: str | None = None
    score: float | None = None
    margin: float | None = None
    """The score, less the one that names a copy."""
    problem: str | None = None
    """Why it has no score."""

    @property
    def passes(self) -> bool:
        return self.margin is not None and self.margin >= 0


def margins_of(kit: Kit, recipients: int, progress: Progress) -> Iterator[Margin]:
    """Trace each photo with no hint, as if its sheet had gone to so many recipients."""
    photos = kit.photo_files()
    with kit.installation() as installation:
        tracer = Tracer(installation, Hints(), password=None)
        for finding in tracer.trace_all(photos, progress, together=False):
            yield _margin_of(finding, recipients)


def _margin_of(finding: Finding, recipients: int) -> Margin:
    verdict, scores = finding.verdict, finding.scores
    if verdict.error:
        return Margin(verdict.leak, problem=verdict.error)
    if not (verdict.pages and scores):
        return Margin(verdict.leak, problem="no sheet was found in it")
    sheet = PurePath(verdict.pages[0].document).name
    if not scores.tests:
        return Margin(verdict.leak, sheet, problem="the sheet is too small in it to be read")
    # Each further recipient would add as many scores to the error bound.
    needed = scores.needed(NAMING_BOUND / recipients)
    return Margin(verdict.leak, sheet, scores.best, scores.best - needed)
