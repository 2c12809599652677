"""Planning a marking run: which copies are due, from the listing and the ledger alone."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from screennet.bulk.request import Request
from screennet.bulk.runs import PLAN, Run, source_as_json, source_from_json, split
from screennet.errors import UsageError
from screennet.installation import Installation
from screennet.ledger.route import Route, short_hash
from screennet.mark.audience import Audience, Grant
from screennet.mark.compose import check_strength
from screennet.mark.destination import check_destination, make_destination
from screennet.mark.job import Order
from screennet.mark.recipient_lists import read_recipients
from screennet.mark.recipients import Recipient
from screennet.promotions import release_for_marking
from screennet.storage import Location, Source, Storage


@dataclass(frozen=True)
class Job:
    """One source, and those who lack its copy."""

    source: Source
    recipients: Sequence[Recipient]

    @property
    def id(self) -> str:
        return short_hash(self.source.location.address)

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
    source: str
    out: str
    route: str
    release: str
    strength: float
    keep_text: bool
    published_by: int
    dry_run: bool
    batches: list[str]
    documents: int
    """How many were listed."""
    backlog: int
    """Copies that are due, and left for later runs."""
    known_failures: list[dict[str, str]]
    warnings: list[str]

    @classmethod
    def of(cls, run: Run) -> "Plan":
        return cls(**run.read(PLAN))

    def order(self, storage: Storage, password: str | None = None) -> Order:
        out = storage.at(self.out)
        return Order(out, self.release, self.strength, password, self.keep_text, self.published_by)


def plan_marking(
    installation: Installation, run_name: str, request: Request, most_batches: int
) -> Plan:
    storage, ledger, run = (
        installation.storage,
        installation.ledger,
        Run(installation.store, run_name),
    )
    check_strength(request.strength)
    folder, out = storage.at(request.source), storage.at(request.out)
    listing = storage.at(request.recipients_file) if request.recipients_file else None
    grants = read_recipients(listing) if listing else map(Grant, request.recipients or ())
    audience = Audience(list(grants))
    check_destination(out, [folder], audience.recipients, installation.settings.private(storage))
    sources = [source for source in folder.files() if source.location != listing]
    _check_listed(folder, sources)
    published_by = ledger.last_publication()

    route = ledger.route(short_hash(folder.address, out.address, str(request.keep_text)))
    if not request.dry_run:
        make_destination(out)
        if request.redo != "nothing":
            route.forget(also_deliveries=request.redo == "everything")
    failed = route.all_failed() if request.redo == "nothing" else {}
    jobs, known_failures, room, backlog = [], [], request.max_copies, 0
    for job in _due(sources, audience, None if request.redo == "everything" else route):
        if (last := failed.get(job.id)) and last.version == job.state:
            failure = {"source": job.source.name, "error": str(last.error), "run": last.run}
            known_failures.append(failure)
            continue
        now = job.recipients[:room]
        jobs += [Job(job.source, now)] if now else []
        room, backlog = room - len(now), backlog + len(job.recipients) - len(now)

    parts = split([len(job.recipients) for job in jobs], request.batch_copies, most_batches)
    plan = Plan(
        folder.address,
        out.address,
        route.id,
        release_for_marking(installation).id,
        request.strength,
        request.keep_text,
        published_by,
        request.dry_run,
        run.write_batches([job.as_json() for job in jobs[part]] for part in parts),
        len(sources),
        backlog,
        known_failures,
        audience.unmatched() + ([] if sources else [f"there are no files in {folder.name}"]),
    )
    run.write(PLAN, asdict(plan))
    return plan


def _check_listed(folder: Location, sources: Sequence[Source]) -> None:
    """A folder that is not there is a mistake in the request, not a bad document."""
    if len(sources) == 1 and sources[0].location == folder and not sources[0].version:
        raise UsageError(f"{folder.name} {sources[0].problem}")


def _due(sources: Sequence[Source], audience: Audience, route: Route | None) -> Iterator[Job]:
    """Hold one bit for each delivery, since there can be tens of millions."""
    bits = {recipient.id: 1 << n for n, recipient in enumerate(audience.recipients)}
    wanted = {job.id: job for job in (Job(source, audience.of(source)) for source in sources)}
    done = dict.fromkeys(wanted, 0)
    for source, recipient, version in route.all_delivered() if route else ():
        if source in wanted and wanted[source].source.version == version:
            done[source] |= bits.get(recipient, 0)
    for source, job in wanted.items():
        if lacking := [r for r in job.recipients if not done[source] & bits[r.id]]:
            yield Job(job.source, lacking)
