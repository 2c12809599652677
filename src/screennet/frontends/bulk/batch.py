"""Marking one batch of a run."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from screennet.documents.base import Note
from screennet.documents.office.refusals import NoLibreOfficeError
from screennet.errors import (
    DocumentError,
    Fault,
    ReaderKilledError,
    ReturnedCopyError,
    SourceChangedError,
    cause_of,
    failure_of,
    fault_of,
)
from screennet.frontends.bulk.plan import Job, Plan
from screennet.frontends.bulk.removed import withdraw
from screennet.index.segment_store import update_index
from screennet.installation.ledger.bulk_progress import Attempt, BulkProgress, Delivery
from screennet.installation.opening import Installation
from screennet.installation.run_files import Run
from screennet.marking.folder_run import DOCUMENTS_AT_ONCE
from screennet.marking.making import DELIVERED_AT_ONCE, CopyMaker
from screennet.marking.observer import Blocked
from screennet.marking.publishing import Publisher
from screennet.marking.recipients.ids import Recipient
from screennet.marking.result import IssuedCopy
from screennet.runtime.threads import in_parallel, using_cores

# A worker can die for reasons of its own. When this many have died on one document, it is to blame.
MOST_DEATHS = 3
# When this many documents in a row meet an error from outside, something is down.
OUTAGE_AFTER = 3

log = logging.getLogger(__name__)


def mark_batch(installation: Installation, run_name: str, batch: str, password: str | None) -> int:
    """Return how many copies this call delivered.

    A bad document is recorded as failed. Any other error is raised, for a retry, but not before the
    later documents are done: it may come back every time for just one of them.
    """
    run, storage = Run(installation.store, run_name), installation.storage
    plan = Plan.read(run)
    progress = installation.ledger.bulk_progress(plan.progress_id)
    if batch == plan.removal:
        withdraw(installation, run, batch, progress, storage.at(plan.out))
        return 0
    worker = _Worker(installation, plan, run.name, password)
    jobs = [Job.from_json(fields, storage) for fields in run.batch(batch)]
    interrupted = progress.interrupted()
    with using_cores(installation.settings.cores, opencv_too=False):
        # A death counts against every document at hand. Alone, only the one to blame gets more.
        delivered = sum(worker.try_job(job) for job in jobs if job.id() in interrupted)
        others = (job for job in jobs if job.id() not in interrupted)
        delivered += sum(in_parallel(worker.try_job, others, most=DOCUMENTS_AT_ONCE))
        if worker.first_error:
            raise worker.first_error
        if trouble := update_index(installation):
            log.warning(trouble)
    run.finish(batch, {})
    return delivered


class _Recorder:
    """An `Observer` that writes one job's deliveries and blocked copies into the ledger."""

    def __init__(self, job: Job, progress: BulkProgress, attempt: Attempt) -> None:
        self._job, self._progress, self._run = job, progress, attempt.run
        self._unsaved: list[Delivery] = []
        self.attempt, self.delivered = attempt, 0
        self.warnings: list[tuple[int | None, str]] = []

    def save(self) -> None:
        self._progress.record(self._job.id(), self.attempt, self._unsaved)
        self._unsaved = []

    def copy_delivered(self, copy: IssuedCopy) -> None:
        recipient, version = Recipient(copy.recipient).id, self._job.source.version
        self._unsaved.append(Delivery(recipient, version, self._run, copy.sha256))
        self.delivered += 1
        if len(self._unsaved) == DELIVERED_AT_ONCE:
            self.save()

    def copy_blocked(self, blocked: Blocked) -> None:
        job = self._job
        log.error("%r: %s", job.source.name, blocked.error)
        failed = Attempt(job.state, self._run, error=blocked.error)
        self._progress.record(job.id(blocked.recipient), failed)

    def warn(self, note: Note) -> None:
        self.warnings.append((note.page, note.message))

    def advance(self, share: float) -> None:
        """Nobody watches a batch's progress."""


class _Worker:
    """Does a run's jobs, and keeps the ledger's account of how each went."""

    def __init__(
        self, installation: Installation, plan: Plan, run: str, password: str | None
    ) -> None:
        self._maker = CopyMaker(installation, plan.options, plan.pinned, password)
        self._publisher = Publisher(self._maker, installation.storage.at(plan.out))
        self._progress = installation.ledger.bulk_progress(plan.progress_id)
        self._run, self._pass_on = run, plan.options.pass_on
        self.first_error: Exception | None = None
        self._errors_in_a_row = 0

    def try_job(self, job: Job) -> int:
        """Return how many copies were delivered. An error is kept for later."""
        if self._errors_in_a_row >= OUTAGE_AFTER:
            return 0
        try:
            delivered = self._do_job(job)
        except Exception as error:
            is_bug = fault_of(error) is Fault.BUG
            log.error(
                "%r is left for a retry: %s", job.source.name, failure_of(error), exc_info=is_bug
            )
            self.first_error = self.first_error or error
            # Like documents are listed together, so one bug can stop many in a row. So can the
            # want of LibreOffice, which other documents do not need.
            self._errors_in_a_row += not (is_bug or isinstance(error, NoLibreOfficeError))
            return 0
        self._errors_in_a_row = 0
        return delivered

    def _do_job(self, job: Job) -> int:
        with self._publisher.lock(job.source):
            last = self._progress.attempt(job.id(), job.state) or Attempt(job.state, self._run)
            if last.would_fail_again(pass_on=self._pass_on) or not (due := self._still_due(job)):
                return 0  # an earlier try or another run got here first
            if last.deaths:
                # If it is opening the index that kills workers, let this one die before the death
                # is counted against the document.
                log.info("%d references are indexed", len(self._maker.own_copies.index))
            started = Attempt(job.state, self._run, last.deaths)
            # A worker that dies can record nothing. So count a death now, and take it back after.
            recorder = _Recorder(job, self._progress, replace(started, deaths=started.deaths + 1))
            recorder.save()
            try:
                recorder.attempt = self._attempt(job, due, started, recorder)
            finally:
                recorder.save()
            return recorder.delivered

    def _still_due(self, job: Job) -> list[Recipient]:
        delivered = self._progress.deliveries(job.id(), job.source.version)
        lacking = (recipient for recipient in job.recipients if recipient.id not in delivered)
        return [r for r in lacking if not self._progress.attempt(job.id(r), job.state)]

    def _attempt(
        self, job: Job, due: Sequence[Recipient], started: Attempt, recorder: _Recorder
    ) -> Attempt:
        """Return how it went. Raise an error that is not the document's fault."""
        ended = replace(started, deaths=0)
        try:
            if started.deaths >= MOST_DEATHS:
                raise DocumentError(
                    f"{MOST_DEATHS} workers died or timed out while marking it; split it, or give "
                    "the workers more memory or time and set `redo` to `failed`"
                )
            self._publisher.publish_copies(job.source, due, recorder)
        except SourceChangedError as error:
            return replace(
                ended, warnings=[(None, f"{error}; the next run takes it as it then is")]
            )
        except ReaderKilledError:  # it stays counted as a death: the document may not be to blame
            raise
        except Exception as error:
            if fault_of(error) is not Fault.DOCUMENT:
                recorder.attempt = started
                raise
            log.error("%r: %s", job.source.name, cause_of(error))
            needs_pass_on = isinstance(error, ReturnedCopyError) and not self._pass_on
            return replace(ended, error=cause_of(error), needs_pass_on=needs_pass_on)
        log.info("%r: %d copies", job.source.name, recorder.delivered)
        return replace(ended, warnings=recorder.warnings)
