"""The last step of a trace: the verdict and, if it names nobody, why not and what to try next."""

from collections.abc import Sequence

from screennet.installation.ledger import Ledger
from screennet.tracing.examine import Examination
from screennet.tracing.hints import Hints
from screennet.tracing.lineage.clearing import Cleared
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.score import NAMING_BOUND, Score, Scores
from screennet.tracing.verdict import FoundPage, NamedCopy, Step, Verdict


def conclude(leak: str, examination: Examination, cleared: Cleared) -> Verdict:
    ledger, named = examination.ledger, cleared.scores.within(NAMING_BOUND)
    pages = _pages_found(examination, cleared, named)
    passed_on = _marks_passed_on(cleared, ledger)
    if named:
        copies = tuple(
            NamedCopy(one.copy.name, ledger.name_of(one.copy.document), one.z, one.error_bound)
            for one in named
        )
        notes = [note for note in (passed_on, _later_pages_ruled_out(cleared, ledger)) if note]
        return Verdict(leak, "identified", pages, copies, reason="; ".join(notes) or None)
    step: Step
    if passed_on:
        step = "lineage"
        reason = f"{passed_on}; try a leak that shows more of the page, or of what surrounds it"
    elif pages:
        step, reason = _why_no_copy(examination, cleared.scores)
    else:
        step, reason = _why_no_page(examination)
    return Verdict(leak, "inconclusive" if pages else "no-match", pages, step=step, reason=reason)


def _pages_found(
    examination: Examination, cleared: Cleared, named: Sequence[Score]
) -> tuple[FoundPage, ...]:
    if named:  # among look-alike pages, the mark decides
        found = [(score.copy.document, number) for score in named for number in score.pages]
    else:
        pages = [page for seen in examination.seen for page in seen.likeliest]
        pages += [figure.earlier for figures in cleared.passed_on.values() for figure in figures]
        found = [(page.document, page.number) for page in pages]
    name_of = examination.ledger.name_of
    return tuple(FoundPage(name_of(document), number) for document, number in dict.fromkeys(found))


def _marks_passed_on(cleared: Cleared, ledger: Ledger) -> str:
    """Say whose marks are in the leak, but may have come through a later document."""
    return "; ".join(
        f"it carries the mark of {copy.name}'s copy of {ledger.name_of(copy.document)}, which "
        f"is not named, because the mark may have been passed on in {_places(figures, ledger)}"
        for copy, figures in cleared.passed_on.items()
    )


def _later_pages_ruled_out(cleared: Cleared, ledger: Ledger) -> str:
    """Say which of the named copies' marks are in later documents too."""
    return "; ".join(
        f"the mark of {copy.name}'s copy of {ledger.name_of(copy.document)} may also have been "
        f"passed on in {_places(figures, ledger)}, but the leak does not look like a copy of that"
        for copy, figures in cleared.ruled_out.items()
    )


def _places(figures: Sequence[Figure], ledger: Ledger) -> str:
    places = dict.fromkeys(
        f"page {figure.later.number} of {ledger.name_of(figure.later.document)}"
        + (" (purged)" if figure.is_purged else "")
        for figure in figures
    )
    return " and ".join(places)


def _why_no_page(examination: Examination) -> tuple[Step, str]:
    page, hints = examination.resembled, examination.hints
    if page is None:
        return "find", f"no marked page resembles it closely enough; {_next_hint(hints)}"
    name = examination.ledger.name_of(page.document)
    remedy = (
        "give the page's four corners with --corners"
        if hints.corners is None
        else "check the --corners, or try a photo of the page lying flat"
    )
    return "align", (
        f"it may show page {page.number} of {name}, but does not line up with it; {remedy}"
    )


def _next_hint(hints: Hints) -> str:
    if hints.document is None:
        return "if you know its document, give that with --document"
    if hints.page is None:
        return "check the --document, and give the page's number with --page"
    if hints.corners is None:
        return "give the page's four corners with --corners"
    return "check the hints, or try a sharper photo that shows more of the page"


def _why_no_copy(examination: Examination, scores: Scores) -> tuple[Step, str]:
    if not any(examination.issued.values()):
        return "score", (
            "the page was found, but no copy of it was issued; look for the leak among those who "
            "hold the original, or trace with the installation that made the copies"
        )
    if not scores.tests:
        return "read", (
            "the page was found, but it is too small in the leak to be read; "
            "trace the photo at its full size"
        )
    best = f"the best score is {scores.z.max():.1f}, and {scores.needed():.1f} is needed"
    alike = max(len(s.pages) - len(s.likeliest) for s in examination.seen if s.likeliest)
    others = f"; it may instead be one of {alike} that look alike" if alike else ""
    return "score", (
        f"the page was found, but no copy's mark: {best}{others}; "
        "trace it with more photos of the same leak, using --together"
    )
