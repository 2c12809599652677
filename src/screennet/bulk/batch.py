"""Marking one batch of a run."""

import errno
import logging
from dataclasses import replace

from screennet.bulk.plan import Job, Plan
from screennet.bulk.runs import Run
from screennet.errors import DocumentError, ScreenNetError, SourceChangedError, cause_of
from screennet.installation import Installation
from screennet.ledger.route import Attempt, Delivery, Route
from screennet.mark.job import Marker
from screennet.mark.recipients import Recipient
from screennet.mark.result import IssuedCopy
from screennet.threads import small_matrices

# A worker can die for reasons of its own. When this many have died on one document, it is to blame.
MOST_DEATHS = 3
# Errors from writing one copy's path, which say nothing about the disk.
_PATH_ERRORS = (errno.ENAMETOOLONG, errno.ENOTDIR, errno.EEXIST, errno.EISDIR)

log = logging.getLogger(__name__)


def mark_batch(installation: Installation, run_name: str, batch: str, password: str | None) -> int:
    """Return how many copies this call delivered.

    A bad document is recorded, and the batch goes on. Any other error is raised, for a retry.
    """
    run, storage = Run(installation.store, run_name), installation.storage
    plan, delivered = Plan.of(run), 0
    marker = Marker(installation, plan.order(storage, password))
    route = installation.ledger.route(plan.route)
    with small_matrices():
        for fields in run.batch(batch):
            job = Job.from_json(fields, storage)
            with marker.turn_at(job.source):
                delivered += _mark(job, marker, route, run.name)
    run.finish(batch, {})
    return delivered


def _mark(job: Job, marker: Marker, route: Route, run: str) -> int:
    last, made = route.history(job.id)
    if last is None or last.version != job.state:
        last = Attempt(job.state, run)
    version = job.source.version
    due = [r for r in job.recipients if r.id not in made or made[r.id].version != version]
    if last.error or not due:  # an earlier try or another run got here first
        return 0

    attempt, delivered = Attempt(job.state, run, last.deaths), 0
    warnings: list[tuple[int | None, str]] = []
    route.record(job.id, replace(attempt, deaths=attempt.deaths + 1))
    try:
        if attempt.deaths >= MOST_DEATHS:
            raise DocumentError(f"{MOST_DEATHS} workers died or timed out while marking it")
        for event in marker.mark(job.source, due, lambda _: None):
            if isinstance(event, IssuedCopy):
                recipient = Recipient(event.recipient).id
                route.record(job.id, Delivery(recipient, version, run, event.sha256))
                delivered += 1
            else:
                warnings.append((event.page, event.message))
        log.info("%r: %d copies", job.source.name, delivered)
        attempt = Attempt(job.state, run, warnings=warnings)
    except SourceChangedError as error:
        attempt = Attempt(
            job.state, run, warnings=[(None, f"{error}, so it waits for a later run")]
        )
    except Exception as error:
        if not is_documents_fault(error):
            route.record(job.id, attempt)
            raise
        log.error("%r: %s", job.source.name, cause_of(error))
        attempt = Attempt(job.state, run, error=cause_of(error))
    route.record(job.id, attempt)
    return delivered


def is_documents_fault(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in _PATH_ERRORS
    return isinstance(error, DocumentError) or not isinstance(error, ScreenNetError | ImportError)
