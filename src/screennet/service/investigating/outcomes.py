"""Boiling a trace's report down to what its case keeps."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from screennet.installation.cases.records import CopyFound, Outcome, PagesShown, Result
from screennet.installation.ledger import Ledger
from screennet.tracing.job import Finding
from screennet.tracing.report.page import Section

# An aside for users of the command line, as in "give it (--password in a command)".
_OPTION = re.compile(r" \(--[^)]*\)")


def without_options(finding: Finding) -> Finding:
    """Drop the advice that is in the command line's terms. The console gives its own."""
    verdict = finding.verdict
    if verdict.error:
        verdict = replace(verdict, error=_OPTION.sub("", verdict.error))
    elif verdict.step and verdict.reason:  # its last clause says what to try
        verdict = replace(verdict, reason=verdict.reason.rpartition("; ")[0])
    return replace(finding, verdict=verdict)


def outcome_of(findings: Sequence[Finding], sections: Sequence[Section], ledger: Ledger) -> Outcome:
    """The files were traced together, so the last finding is that of all that could be read."""
    verdicts = (finding.verdict for finding in findings)
    unreadable = tuple((one.leak, one.error) for one in verdicts if one.error)
    finding, section = findings[-1], sections[-1]
    if finding.verdict.error:
        return Outcome(result="error", unreadable=unreadable)
    copies = tuple(
        CopyFound(
            recipient=score.copy.name,
            shown=_shown(score.copy.document, score.pages, ledger),
            score=score.z,
            error_bound=score.error_bound,
            was_delivered=section.was_delivered_to(score.copy.name),
        )
        for score, _ in section.named
    )
    return Outcome(
        result=_result(finding),
        detail=finding.verdict.reason or "",
        copies=copies,
        shown=_pages_shown(finding, copies, ledger),
        needed=section.needed,
        differing=tuple(section.differing),
        unmarked=tuple(section.unmarked) if copies else (),
        unreadable=unreadable,
        has_report=True,
    )


def _result(finding: Finding) -> Result:
    step = finding.verdict.step
    if step == "score" and not (finding.scores and finding.scores.tests):
        return "unissued"
    return step or "identified"


def _pages_shown(
    finding: Finding, copies: Sequence[CopyFound], ledger: Ledger
) -> tuple[PagesShown, ...]:
    """Among look-alike pages the mark decides, if there is one."""
    numbers = defaultdict[str, set[int]](set)
    for copy in copies:
        numbers[copy.shown.document].update(copy.shown.pages)
    named = set(numbers)
    for seen in finding.seen:
        if named.isdisjoint(page.document for page in seen.pages):
            for page in seen.likeliest:
                numbers[page.document].add(page.number)
    return tuple(_shown(document, sorted(pages), ledger) for document, pages in numbers.items())


def _shown(document: str, pages: Sequence[int], ledger: Ledger) -> PagesShown:
    return PagesShown(document=document, name=ledger.name_of(document), pages=tuple(pages))
