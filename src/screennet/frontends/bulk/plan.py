"""Planning a marking run: which copies are due, from the listing and the ledger alone."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from screennet.documents.renderers import choose_renderer
from screennet.errors import UsageError
from screennet.frontends.bulk.request import Request
from screennet.installation.ledger.bulk_progress import Attempt, BulkProgress, short_hash
from screennet.installation.opening import Installation
from screennet.installation.places import private_locations
from screennet.installation.promotions import release_for_marking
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
from screennet.marking.making import Order
from screennet.marking.recipients.audience import Audience, Grant
from screennet.marking.recipients.ids import Recipient
from screennet.marking.recipients.lists import read_recipients
from screennet.marking.style.choice import choose_style
from screennet.marks.compose import check_strength
from screennet.storage import Location, Source, Storage, find_documents

# Not in the plan, which every batch reads: there can be a sidecar for each scan.
SKIPPED = "skipped.json"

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
        """What must change before a failed source is tried again. Thawing it is such a change."""
        return f"{self.source.version} {self.source.problem or ''}".strip()

    def as_json(self) -> dict[str, Any]:
        return source_as_json(self.source) | {"recipients": [r.name for r in self.recipients]}

    @classmethod
    def from_json(cls, fields: Mapping[str, Any], storage: Storage) -> "Job":
        recipients = [Recipient(name) for name in fields["recipients"]]
        return cls(source_from_json(fields, storage), recipients)


@dataclass(frozen=True)
class Plan:
    id: str
    """New each time, so that a run which is cleared and planned again keeps its earlier files."""
    source: str
    out: str
    route: str
    release: str
    style: str
    strength: float
    keep_text: bool
    ink: bool
    renderer: str
    pass_on: bool
    last_entry: int
    dry_run: bool
    batches: list[str]
    documents: int
    """How many were listed."""
    skipped: int
    """How many stray files were beside them. The file `SKIPPED` names them."""
    backlog: int
    """Copies that are due, and left for later runs."""
    known_failures: list[dict[str, str]]
    warnings: list[str]

    @classmethod
    def of(cls, run: Run) -> "Plan":
        return cls(**run.read(PLAN))

    def order(self, password: str | None) -> Order:
        look = self.release, self.style, self.strength
        return Order(
            *look, password, self.keep_text, self.ink, self.renderer, self.last_entry, self.pass_on
        )


def plan_marking(
    installation: Installation, run_name: str, request: Request, most_batches: int
) -> Plan:
    check_strength(request.strength)
    renderer = choose_renderer(request.renderer)
    storage, ledger = installation.storage, installation.ledger
    folder, out = (shared_location(typed, storage) for typed in (request.source, request.out))
    listing = shared_location(request.recipients_file, storage) if request.recipients_file else None
    grants = read_recipients(listing) if listing else map(Grant, request.ids)
    audience = Audience(list(grants))
    check_destination(
        out, [folder], audience.recipients, private_locations(installation.settings, storage)
    )
    style = choose_style(
        request.style, partial(shared_location, storage=storage), installation.store
    )
    sources, skipped = find_documents([folder], listing)
    _check_listed(folder, sources)
    last_entry = ledger.catalogue.last_entry()

    route = ledger.bulk_progress(short_hash(folder.address, out.address))
    redo_all = request.redo == "everything"
    if not request.dry_run:
        make_destination(out)
        if request.redo != "nothing":
            route.forget([recipient.id for recipient in audience.recipients if redo_all])
    failed = route.all_failed() if request.redo == "nothing" else {}
    failed = {name: last for name, last in failed.items() if last.bars(pass_on=request.pass_on)}
    jobs: list[Job] = []
    known_failures, room, backlog = [], request.max_copies, 0
    for job in _due(sources, audience, None if redo_all else route):
        recipients, failures = _set_aside(job, failed)
        known_failures += failures
        now = recipients[:room]
        jobs += [Job(job.source, now)] if now else []
        room, backlog = room - len(now), backlog + len(recipients) - len(now)

    run, plan_id = Run(installation.store, run_name), new_plan_id()
    parts = split([len(job.recipients) for job in jobs], request.batch_copies, most_batches)
    plan = Plan(
        id=plan_id,
        source=folder.address,
        out=out.address,
        route=route.id,
        release=release_for_marking(installation).id,
        style=style,
        strength=request.strength,
        keep_text=request.keep_text,
        ink=request.ink,
        renderer=renderer,
        pass_on=request.pass_on,
        last_entry=last_entry,
        dry_run=request.dry_run,
        batches=run.write_batches(plan_id, ([j.as_json() for j in jobs[part]] for part in parts)),
        documents=len(sources),
        skipped=len(skipped),
        backlog=backlog,
        known_failures=known_failures,
        warnings=audience.unmatched() + ([] if sources else [f"no files in {folder.name}"]),
    )
    for name in skipped:
        log.info("skipped %r", name)
    run.write(f"{plan_id}/{SKIPPED}", skipped)
    run.write(PLAN, asdict(plan))
    return plan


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


def _due(
    sources: Sequence[Source], audience: Audience, route: BulkProgress | None
) -> Iterator[Job]:
    """Hold one bit for each delivery, since there can be tens of millions."""
    bits = {recipient.id: 1 << n for n, recipient in enumerate(audience.recipients)}
    wanted = {job.id(): job for job in (Job(source, audience.of(source)) for source in sources)}
    done = dict.fromkeys(wanted, 0)
    for source, recipient, version in route.all_delivered() if route else ():
        if source in wanted and wanted[source].source.version == version:
            done[source] |= bits.get(recipient, 0)
    for source, job in wanted.items():
        if lacking := [r for r in job.recipients if not done[source] & bits[r.id]]:
            yield Job(job.source, lacking)
