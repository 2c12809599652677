"""Marking one batch of a run."""

import errno
import logging
from dataclasses import replace

from screennet.errors import (
    DocumentError,
    ReaderKilledError,
    ReturnedCopyError,
    ScreenNetError,
    SourceChangedError,
    cause_of,
)
from screennet.frontends.bulk.plan import Job, Plan
from screennet.index.segment_store import update_index
from screennet.installation.ledger.bulk_progress import Attempt, BulkProgress, Delivery
from screennet.installation.opening import Installation
from screennet.installation.run_files import Run
from screennet.marking.job import Publisher
from screennet.marking.making import Blocked
from screennet.marking.recipients.ids import Recipient
from screennet.marking.result import IssuedCopy
from screennet.runtime.threads import using_cores

# A worker can die for reasons of its own. When this many have died on one document, it is to blame.
MOST_DEATHS = 3
# When this many documents in a row meet an error that is not theirs, something is down.
OUTAGE_AFTER = 3
# Errors from writing one copy's path, which say nothing about the disk.
_PATH_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EISDIR)

log = logging.getLogger(__name__)


def mark_batch(installation: Installation, run_name: str, batch: str, password: str | None) -> int:
    """Return how many copies this call delivered.

    A bad document is recorded. Any other error is raised, for a retry, but not before the later
    documents are done: it may come back every time for just one of them.
    """
    run, storage = Run(installation.store, run_name), installation.storage
    plan, delivered = Plan.of(run), 0
    publisher = Publisher(installation, plan.order(password), storage.at(plan.out))
    route = installation.ledger.bulk_progress(plan.route)
    first_error: Exception | None = None
    in_a_row = 0
    with using_cores(installation.settings.cores, opencv_too=False):
        for fields in run.batch(batch):
            job = Job.from_json(fields, storage)
            try:
                with publisher.turn_at(job.source):
                    delivered += _mark(job, publisher, route, run.name, pass_on=plan.pass_on)
                in_a_row = 0
            except Exception as error:
                log.error("%r is left for a retry: %s", job.source.name, cause_of(error))
                first_error = first_error or error
                in_a_row += 1
                if in_a_row == OUTAGE_AFTER:
                    break
    if first_error:
        raise first_error
    with using_cores(installation.settings.cores, opencv_too=False):
        if trouble := update_index(installation):
            log.warning(trouble)
    run.finish(batch, {})
    return delivered


def _mark(job: Job, publisher: Publisher, route: BulkProgress, run: str, *, pass_on: bool) -> int:
    last = route.attempt(job.id(), job.state) or Attempt(job.state, run)
    if last.bars(pass_on=pass_on):  # an earlier try or another run met it first
        return 0
    done = route.deliveries(job.id(), job.source.version)
    due = [
        r for r in job.recipients if r.id not in done and not route.attempt(job.id(r), job.state)
    ]
    if not due:
        return 0
    if last.deaths:  # if it is the index that kills workers, let that not count against this one
        index = publisher.maker.own_copies.index
        log.info("%d references are indexed", len(index))

    attempt, delivered = Attempt(job.state, run, last.deaths), 0
    warnings: list[tuple[int | None, str]] = []
    route.record(job.id(), replace(attempt, deaths=attempt.deaths + 1))
    try:
        if attempt.deaths >= MOST_DEATHS:
            raise DocumentError(f"{MOST_DEATHS} workers died or timed out while marking it")
        for event in publisher.mark(job.source, due, lambda _: None):
            if isinstance(event, IssuedCopy):
                recipient = Recipient(event.recipient).id
                route.record(job.id(), Delivery(recipient, job.source.version, run, event.sha256))
                delivered += 1
            elif isinstance(event, Blocked):
                log.error("%r: %s", job.source.name, event.error)
                route.record(job.id(event.recipient), Attempt(job.state, run, error=event.error))
            else:
                warnings.append((event.page, event.message))
        log.info("%r: %d copies", job.source.name, delivered)
        attempt = Attempt(job.state, run, warnings=warnings)
    except SourceChangedError as error:
        attempt = Attempt(job.state, run, warnings=[(None, f"{error}, so a later run takes it")])
    except ReaderKilledError:  # it counts as a death, since the document may not be to blame
        raise
    except Exception as error:
        if not is_documents_fault(error):
            route.record(job.id(), attempt)
            raise
        log.error("%r: %s", job.source.name, cause_of(error))
        needs_pass_on = isinstance(error, ReturnedCopyError) and not pass_on
        attempt = Attempt(job.state, run, error=cause_of(error), needs_pass_on=needs_pass_on)
    route.record(job.id(), attempt)
    return delivered


def is_documents_fault(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in _PATH_ERRORS
    of_the_worker = ScreenNetError, ImportError, MemoryError
    return isinstance(error, DocumentError) or not isinstance(error, of_the_worker)
