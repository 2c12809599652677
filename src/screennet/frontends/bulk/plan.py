"""Planning a marking run: which copies are due, from the listing and the ledger alone."""

import heapq
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from math import ceil
from typing import Any

from screennet.errors import UsageError
from screennet.frontends.bulk.removed import (
    REMOVED,
    check_withdrawal,
    doubt_about_listing,
    find_removed,
)
from screennet.frontends.bulk.request import Request
from screennet.installation.ledger.bulk_progress import Attempt, BulkProgress, short_hash
from screennet.installation.opening import Installation
from screennet.installation.places import private_locations
from screennet.installation.run_files import (
    PLAN,
    Run,
    new_plan_id,
    shared_location,
    source_as_json,
    source_from_json,
    split,
)
from screennet.marking.destination import check_destination, make_destination
from screennet.marking.options import MarkOptions
from screennet.marking.pinned import Pinned, pin
from screennet.marking.recipients.audience import Audience, Grant
from screennet.marking.recipients.ids import Recipient
from screennet.marking.recipients.lists import read_recipients
from screennet.storage import Location, Source, Storage, find_documents

# The skipped files' names have a file of their own. There can be one beside each scan, and every
# batch reads the plan.
SKIPPED = "skipped.json"
# A task's start and end cost about as much as 40 copies of a scan. The upper limit keeps a batch of
# long documents within its hours.
LEAST_BATCH_COPIES, MOST_BATCH_COPIES = 200, 2000
# Even the smallest file has a page to mark, which is about as much work as a scan of this size.
PAGE_BYTES = 500_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One source, and those who lack its copy."""

    source: Source
    recipients: Sequence[Recipient]

    def id(self, recipient: Recipient | None = None) -> str:
        """The ledger's name for the source, or for one recipient's copy that failed by itself."""
        return short_hash(self.source.location.address, *([recipient.id] if recipient else []))

    @property
    def state(self) -> str:
        """What must change before a failed source is tried again.

        Restoring it from cold storage is such a change, though its version stays.
        """
        return f"{self.source.version} {self.source.problem or ''}".strip()

    @property
    def weight(self) -> int:
        """A guess at its work, which needs only the listing."""
        source = self.source
        size = source.location.size_of(source.version) if source.version else 0
        return len(self.recipients) * (size + PAGE_BYTES)

    def as_json(self) -> dict[str, Any]:
        return source_as_json(self.source) | {"recipients": [r.name for r in self.recipients]}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], storage: Storage) -> "Job":
        recipients = [Recipient(name) for name in fields["recipients"]]
        return cls(source_from_json(fields, storage), recipients)


@dataclass(frozen=True, kw_only=True)
class Plan:
    id: str
    """New each time, so that a run which is cleared and planned again keeps its earlier files."""
    source: str
    out: str
    progress_id: str
    """Under this the ledger remembers what all runs from this `source` to this `out` have done."""
    options: MarkOptions
    pinned: Pinned
    dry_run: bool
    withdraw: bool
    batches: list[str]
    documents: int
    """How many were listed."""
    skipped: int
    """How many stray files were beside them. The file `SKIPPED` names them."""
    backlog: int
    """Copies that are due, and left for later runs."""
    removed: int
    """Copies in `out` that are no longer wanted. The batch `removal` lists them."""
    removed_backlog: int
    """Those past `max_copies`, which it does not list."""
    known_failures: list[dict[str, str]]
    warnings: list[str]

    @property
    def removal(self) -> str:
        return f"{self.id}/{REMOVED}"

    @property
    def work(self) -> list[str]:
        """The batches that are to be done."""
        withdrawal = [self.removal] if self.withdraw and self.removed else []
        return [] if self.dry_run else self.batches + withdrawal

    def write(self, run: Run) -> None:
        """The file is one flat object, in which `progress_id` is called `route`."""
        stored = asdict(self)
        stored |= stored.pop("options") | stored.pop("pinned")
        stored["route"] = stored.pop("progress_id")
        run.write(PLAN, stored)

    @classmethod
    def read(cls, run: Run) -> "Plan":
        stored = run.read(PLAN)
        options = MarkOptions.take_from(stored)
        pinned = Pinned(release=stored.pop("release"), last_entry=stored.pop("last_entry"))
        progress_id = stored.pop("route")
        return cls(options=options, pinned=pinned, progress_id=progress_id, **stored)


@dataclass(frozen=True)
class _Selection:
    """The copies that are due, sorted into this run's, those left over, and those that failed."""

    jobs: list[Job]
    backlog: int
    known_failures: list[dict[str, str]]


def plan_marking(
    installation: Installation, run_name: str, request: Request, most_batches: int, slots: int = 1
) -> Plan:
    """`slots` is how many batches can be worked on at once."""
    options, storage = request.options.validated(), installation.storage
    locate = partial(shared_location, storage=storage)
    folder, out = locate(request.source), locate(request.out)
    progress = installation.ledger.bulk_progress(short_hash(folder.address, out.address))
    # A run that starts later may know of a document or a recipient that this one does not.
    last_publication = progress.last_publication()
    listing = locate(request.recipients_file) if request.recipients_file else None
    audience = Audience(list(read_recipients(listing) if listing else map(Grant, request.ids)))
    check_destination(
        out, [folder], audience.recipients, private_locations(installation.settings, storage)
    )
    options = options.with_stored_style(locate, installation.store)
    sources, skipped = find_documents([folder], listing)
    _check_listed(folder, sources)
    pinned = pin(installation)

    wanted = {job.id(): job for job in (Job(source, audience.of(source)) for source in sources)}
    due, unwanted, unwanted_count = _compare(wanted, audience, progress, request.max_copies)
    if doubt := doubt_about_listing(folder, sources):
        unwanted, unwanted_count = set(), 0
    files = progress.files_of(unwanted, last_publication)
    listed = {name: job.source for name, job in wanted.items()}
    removed = find_removed(files, folder, out, listed, {r.id for r in audience.recipients})
    if request.withdraw:
        check_withdrawal(doubt, audience.unmatched(), removed)
    if not request.dry_run:
        make_destination(out)
        if request.redo != "nothing":
            redone = audience.recipients if request.redo == "everything" else []
            progress.forget([recipient.id for recipient in redone])
    selection = _select(wanted.values() if request.redo == "everything" else due, progress, request)

    run, plan_id, jobs = Run(installation.store, run_name), new_plan_id(), selection.jobs
    if size := request.batch_copies:
        parts = [
            jobs[part] for part in split([len(x.recipients) for x in jobs], size, most_batches)
        ]
    else:
        parts = share_out(jobs, slots, most_batches)
    plan = Plan(
        id=plan_id,
        source=folder.address,
        out=out.address,
        progress_id=progress.id,
        options=options,
        pinned=pinned,
        dry_run=request.dry_run,
        withdraw=request.withdraw,
        batches=run.write_batches(plan_id, ([j.as_json() for j in part] for part in parts)),
        documents=len(sources),
        skipped=len(skipped),
        backlog=selection.backlog,
        removed=len(removed),
        removed_backlog=unwanted_count - len(unwanted),
        known_failures=selection.known_failures,
        warnings=audience.unmatched() + ([] if sources else [f"no files in {folder.name}"]),
    )
    for name in skipped:
        log.info("skipped %r", name)
    run.write(f"{plan_id}/{SKIPPED}", skipped)
    run.write(f"{plan.removal}.json", list(map(asdict, removed)))
    plan.write(run)
    return plan


def share_out(jobs: Sequence[Job], slots: int, most_batches: int) -> list[list[Job]]:
    """Give each slot as many batches, of about as many bytes, so that none is idle at the end."""
    copies = sum(len(job.recipients) for job in jobs)
    count = slots * ceil(copies / (slots * MOST_BATCH_COPIES))
    count = min(count, ceil(copies / LEAST_BATCH_COPIES), len(jobs), most_batches)
    loads = [(0, number) for number in range(count)]
    places: list[list[int]] = [[] for _ in loads]
    for place in sorted(range(len(jobs)), key=lambda place: -jobs[place].weight):
        load, lightest = loads[0]
        heapq.heapreplace(loads, (load + jobs[place].weight, lightest))
        places[lightest].append(place)
    return [[jobs[place] for place in sorted(batch)] for batch in places]


def _select(due: Iterable[Job], progress: BulkProgress, request: Request) -> _Selection:
    """Take the first `max_copies` of the copies that are due and worth trying."""
    failed = progress.all_failed() if request.redo == "nothing" else {}
    pass_on = request.options.pass_on
    failed = {name: last for name, last in failed.items() if last.would_fail_again(pass_on=pass_on)}
    jobs, known_failures, room, backlog = [], [], request.max_copies, 0
    for job in (job for job in due if job.recipients):
        recipients, failures = _set_aside(job, failed)
        known_failures += failures
        if taken := recipients[:room]:
            jobs.append(Job(job.source, taken))
        room -= len(taken)
        backlog += len(recipients) - len(taken)
    return _Selection(jobs, backlog, known_failures)


def _set_aside(
    job: Job, failed: Mapping[str, Attempt]
) -> tuple[list[Recipient], list[dict[str, str]]]:
    """Return the recipients whose copies are worth trying, and why the others' are not."""

    def failure(recipient: Recipient | None) -> dict[str, str] | None:
        last = failed.get(job.id(recipient)) if failed else None
        if last is None or last.version != job.state:
            return None
        return {"source": job.source.name, "error": str(last.error), "run": last.run}

    if whole := failure(None):
        return [], [whole]
    each = {recipient: failure(recipient) for recipient in job.recipients}
    return [r for r, found in each.items() if not found], list(filter(None, each.values()))


def _check_listed(folder: Location, sources: Sequence[Source]) -> None:
    """A folder that is not there is a mistake in the request, not a bad document."""
    if len(sources) == 1 and sources[0].location == folder and not sources[0].version:
        raise UsageError(f"{folder.name} {sources[0].problem}")


def _compare(
    wanted: Mapping[str, Job], audience: Audience, progress: BulkProgress, most: int
) -> tuple[Iterator[Job], set[tuple[str, str]], int]:
    """Return what is lacking, up to `most` deliveries that are not wanted, and the count of those.

    There can be tens of millions of deliveries, so each is held as one bit.
    """
    bits = {recipient.id: 1 << n for n, recipient in enumerate(audience.recipients)}
    lists = {id(job.recipients): job.recipients for job in wanted.values()}  # most jobs share one
    masks = {key: sum(bits[r.id] for r in recipients) for key, recipients in lists.items()}
    lacking = {source: masks[id(job.recipients)] for source, job in wanted.items()}
    unwanted, count = set[tuple[str, str]](), 0
    for source, recipient, version in progress.all_delivered():
        bit = bits.get(recipient, 0)
        if not lacking.get(source, 0) & bit:
            count += 1
            if count <= most:
                unwanted.add((source, recipient))
        elif version and version == wanted[source].source.version:
            lacking[source] ^= bit
    due = (
        Job(job.source, [r for r in job.recipients if lacking[source] & bits[r.id]])
        for source, job in wanted.items()
        if lacking[source]
    )
    return due, unwanted, count
