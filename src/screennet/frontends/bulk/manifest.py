"""Summing up a marking run."""

from collections.abc import Iterator
from typing import Any

from screennet.frontends.bulk.plan import SKIPPED, Job, Plan
from screennet.frontends.bulk.summary import Summary, first_few
from screennet.installation.ledger.bulk_progress import Attempt, BulkProgress
from screennet.installation.opening import Installation
from screennet.installation.run_files import Run
from screennet.marking.destination import path_of_copy
from screennet.storage import Location

LISTS = (
    "copies",
    "planned",
    "failures",
    "known_failures",
    "unfinished",
    "removed",
    "withdrawn",
    "warnings",
)

_Entry = tuple[str, dict[str, Any]]


def write_manifest(installation: Installation, run_name: str) -> Summary:
    """The ledger says what was done, so the copies of a batch that broke off are listed too."""
    run, storage = Run(installation.store, run_name), installation.storage
    plan = Plan.read(run)
    progress, out = installation.ledger.bulk_progress(plan.progress_id), storage.at(plan.out)
    lists: dict[str, list[dict[str, Any]]] = {name: [] for name in LISTS}
    lists["warnings"] += ({"source": None, "page": None, "message": x} for x in plan.warnings)
    for batch in plan.batches:
        is_finished = run.result(batch) is not None
        for fields in run.batch(batch):
            job = Job.from_json(fields, storage)
            entries = (
                _intended(job, out)
                if plan.dry_run
                else _done(job, out, progress, run.name, is_finished=is_finished)
            )
            for name, entry in entries:
                lists[name].append({"source": job.source.name} | entry)
    for name in ("copies", "planned", "unfinished"):  # a batch is not a stretch of the listing
        lists[name].sort(key=lambda entry: entry["source"])
    for failure in plan.known_failures:  # a run that is planned again finds its own among them
        lists["failures" if failure["run"] == run.name else "known_failures"].append(failure)
    for name, entry in _removed(run, plan):
        lists[name].append(entry)
    about = {
        "source": plan.source,
        "out": plan.out,
        "release": plan.pinned.release,
        "dry_run": plan.dry_run,
        "documents": plan.documents,
        "skipped": plan.skipped,
        "backlog": plan.backlog,
        "removed_backlog": plan.removed_backlog,
        "skipped_files": run.read(f"{plan.id}/{SKIPPED}"),
    }
    location = run.write(f"{plan.id}/manifest.json", {"run": run.name, **about, **lists})
    counts = {name: len(entries) for name, entries in lists.items()}
    return Summary(
        manifest=location.address,
        out=plan.out,
        backlog=plan.backlog,
        removed_backlog=plan.removed_backlog,
        not_withdrawn=counts["removed"] if plan.removal in plan.work else 0,
        failed_files=first_few(entry["source"] for entry in lists["failures"]),
        unfinished_files=first_few(entry["source"] for entry in lists["unfinished"]),
        **counts,
    )


def _removed(run: Run, plan: Plan) -> Iterator[_Entry]:
    fates = run.result(plan.removal) or {}
    for copy in run.batch(plan.removal):
        del copy["key"]
        fate, why = fates.get(copy["path"], ("kept", ""))
        if why:
            message = f"{copy['path']} {why}"
            yield "warnings", {"source": copy["source"], "page": None, "message": message}
        if fate != "replaced":
            yield "removed" if fate == "kept" else "withdrawn", copy


def _intended(job: Job, out: Location) -> Iterator[_Entry]:
    if job.source.problem:
        yield "warnings", {"page": None, "message": f"would fail: {job.source.problem}"}
        return
    for recipient in job.recipients:
        path = path_of_copy(out, job.source, recipient).name
        yield "planned", {"recipient": recipient.name, "path": path}


def _done(
    job: Job, out: Location, progress: BulkProgress, run: str, *, is_finished: bool
) -> Iterator[_Entry]:
    last, done = (
        progress.attempt(job.id(), job.state),
        progress.deliveries(job.id(), job.source.version),
    )
    if last and last.error:
        yield _failure(last, run)
    if last and last.run == run:
        for page, message in last.warnings:
            yield "warnings", {"page": page, "message": message}
    for recipient in job.recipients:
        entry = {"recipient": recipient.name, "path": path_of_copy(out, job.source, recipient).name}
        if delivery := done.get(recipient.id):
            if delivery.run == run:
                yield "copies", entry | {"sha256": delivery.sha256}
        elif blocked := progress.attempt(job.id(recipient), job.state):
            yield _failure(blocked, run)
        elif not is_finished and not (last and last.error):
            yield "unfinished", entry


def _failure(attempt: Attempt, run: str) -> _Entry:
    kind = "failures" if attempt.run == run else "known_failures"
    return kind, {"error": attempt.error, "run": attempt.run}
