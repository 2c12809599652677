"""A worker's part in a case: previews of its files, the trace, and the report."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from pathlib import Path

from screennet.errors import DocumentError, Fault, InstallationError, fault_of
from screennet.installation.cases.records import CaseRecord, KeptLeak, Outcome, Preview
from screennet.installation.cases.store import CaseStore
from screennet.installation.ledger.traces import Case
from screennet.service.investigating.outcomes import outcome_of, without_options
from screennet.service.investigating.pictures import previews_of
from screennet.service.work import Work
from screennet.storage import Source
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.report.page import render_report, section_of


class Stage(IntEnum):
    WAITING = auto()
    OPENING = auto()
    READING = auto()
    SCORING = auto()
    REPORTING = auto()


@dataclass(frozen=True)
class Headway:
    stage: Stage = Stage.WAITING
    done: int = 0
    total: int = 0
    """Files, in the stages that take them one at a time."""


@dataclass(frozen=True)
class CaseTraceJob:
    folder: Path
    case_id: str
    attempt: int
    password: str | None = field(repr=False)

    is_long = True

    def run(self, work: Work) -> Outcome:
        def reach(stage: Stage, done: int = 0, total: int = 0) -> None:
            work.check_wanted()
            work.report(Headway(stage, done, total))

        def reading(_name: str, done: float, total: int) -> None:
            if done < total:
                reach(Stage.READING, int(done), total)
            else:
                reach(Stage.SCORING)

        installation = work.installation.refreshed()
        cases = CaseStore(installation)
        case = cases.existing(self.case_id)
        attempt = case.attempts[self.attempt - 1]
        given, previewed = attempt.hints, {preview.leak for preview in case.previews}
        leaks = [one for one in case.leaks if not given.preview or given.preview.leak == one.sha256]
        for done, leak in enumerate(leaks):
            reach(Stage.OPENING, done, len(leaks))
            if leak.sha256 not in previewed:
                self._add_previews(cases, leak, installation.settings.stall_seconds)

        is_part = given.preview and given.preview.is_one_of_several
        image = given.preview.number if given.preview and is_part else None
        hints = Hints(given.document, given.page, given.corners, image)
        about = Case(
            name=case.name,
            examiner=case.examiner,
            note=case.note,
            run_by=attempt.run_by,
            front_end="console",
        )
        tracer = Tracer(installation, hints, self.password, keeps_pictures=True, case=about)
        sources = [self._source(cases, leak) for leak in leaks]
        findings = list(map(without_options, tracer.trace_all(sources, reading, together=True)))
        for error in (finding.error for finding in findings):
            if error and fault_of(error) is not Fault.DOCUMENT:
                raise error  # or a sound photo would get the blame

        reach(Stage.REPORTING)
        sections = [section_of(finding, installation) for finding in findings]
        outcome = outcome_of(findings, sections, installation.ledger)
        if outcome.has_report:
            # First, so that a purge finds the report even if this process is killed.
            shown = {one.document for one in outcome.shown}
            cases.change(case.id, lambda case: replace(case, documents=case.documents | shown))
            report = render_report(sections, hints, about)
            cases.report(case.id, self.attempt).write(report)
        return outcome

    def _add_previews(self, cases: CaseStore, leak: KeptLeak, stall_seconds: float) -> None:
        def with_previews(case: CaseRecord) -> CaseRecord:
            return replace(case, previews=tuple(dict.fromkeys([*case.previews, *previews])))

        previews: list[Preview] = []
        source = self._source(cases, leak)
        with suppress(DocumentError):  # the trace will say what is wrong with it
            for preview, jpeg in previews_of(leak, source, stall_seconds, self.password):
                cases.preview(self.case_id, preview).write(jpeg)
                previews.append(preview)
        cases.change(self.case_id, with_previews)

    def _source(self, cases: CaseStore, leak: KeptLeak) -> Source:
        location = cases.leak(self.case_id, leak)
        if not (source := location.file()):
            raise InstallationError(f"{location.name} is missing; restore it from a backup")
        return replace(source, label=leak.name)
