"""Tracing the leaks under a prefix, in batches."""

import json
import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any, get_args

from screennet.errors import Fault, UsageError, failure_of, fault_of
from screennet.frontends.bulk.summary import first_few
from screennet.installation.document_names import find_document
from screennet.installation.ledger.bulk_progress import short_hash
from screennet.installation.ledger.traces import Case
from screennet.installation.opening import Installation
from screennet.installation.private_store import FETCHED_AT_ONCE
from screennet.installation.run_files import (
    PLAN,
    Run,
    new_plan_id,
    shared_location,
    source_as_json,
    source_from_json,
    split,
)
from screennet.installation.traced_leaks import TracedLeaks
from screennet.marking.destination import make_destination
from screennet.runtime.threads import using_cores
from screennet.storage import Source, find_sources
from screennet.tracing.hints import Hints, parse_corners
from screennet.tracing.job import Tracer
from screennet.tracing.report.page import render_report, section_of
from screennet.tracing.verdict import Outcome, Verdict

# Starting a task and opening the page index take longer than a few traces.
BATCH_LEAKS = 50
LEAKS = "leaks.json"
_BATCH_FAILED = "its batch failed; see the log of `trace`, and trigger the run again"

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class TraceRequest:
    """docs/airflow.md describes these, as the DAG's params."""

    leaks: str
    out: str | None = None
    document: str | None = None
    page: int | None = None
    corners: str | None = None
    again: bool = False

    def hints(self, installation: Installation) -> Hints:
        """Name the document by its hash, so that all workers and all its spellings agree."""
        corners = parse_corners(self.corners) if self.corners else None
        hints = Hints((self.document or "").strip() or None, self.page, corners)
        if hints.document:
            hints.index(installation)  # which refuses a page that it does not have
            return replace(hints, document=find_document(hints.document, installation))
        return hints


@dataclass(frozen=True)
class Stored:
    verdicts: str
    reports: str
    counts: dict[str, int]
    new_counts: dict[str, int]
    """Without the leaks that earlier runs traced."""
    untraced: list[str]
    """The first few leaks whose verdict is `error`."""


def plan_tracing(
    installation: Installation, run_name: str, request: TraceRequest, most_batches: int
) -> list[str]:
    storage, run = installation.storage, Run(installation.store, run_name)
    folder, file = shared_location(request.leaks, storage), run.folder / "verdicts.jsonl"
    found, hints = find_sources([folder]), request.hints(installation).given()
    if "corners" in hints and len(found) > 1:
        raise UsageError(f"corners are for one photo, and {folder.name} has {len(found)}; name one")
    if out := request.out:
        destination = shared_location(out, storage)
        file = destination / f"{run.slug}.jsonl"
        if file.is_within(folder):
            raise UsageError(
                f"{out} is inside {request.leaks}, so a later run would trace its verdicts; "
                "choose an `out` outside it"
            )
        make_destination(destination)
    leaks = {_key(leak, hints): leak for leak in found}
    done = set() if request.again else TracedLeaks(installation).keys()
    due = [source_as_json(leak) for key, leak in leaks.items() if key not in done]
    parts = split([1] * len(due), BATCH_LEAKS, most_batches)
    batches = run.write_batches(new_plan_id(), (due[part] for part in parts))
    run.write(LEAKS, {key: leak.name for key, leak in leaks.items()})
    about = {"verdicts": file.address, "batches": batches, "hints": hints, "again": request.again}
    run.write(PLAN, about)
    return batches


def trace_batch(
    installation: Installation, run_name: str, batch: str, password: str | None, user: str = ""
) -> int:
    """Return the number of leaks. `user` is whoever triggered the run, if Airflow knows.

    One that cannot be read, or that meets a bug, gets the verdict `error`, which says which it was.
    Any other error is raised, for a retry, which goes on where this try stopped.
    """
    run, traced = Run(installation.store, run_name), TracedLeaks(installation)
    given, errors = run.read(PLAN)["hints"], {}
    leaks = [source_from_json(fields, installation.storage) for fields in run.batch(batch)]
    with using_cores(installation.settings.cores):
        case = Case(name=run_name, run_by=user or "airflow", front_end="airflow")
        hints = Hints(**given)
        tracer = Tracer(installation, hints, password, case=case, keeps_pictures=True)
        for leak in leaks:
            if (earlier := traced.get(key := _key(leak, given))) and earlier["run"] == run_name:
                continue
            try:
                finding = tracer.trace(leak)
                report = render_report([section_of(finding, installation)], hints, case)
            except Exception as error:
                if fault_of(error) is Fault.BUG:
                    log.exception("a bug in ScreenNet stopped %r", leak.name)
                elif fault_of(error) is not Fault.DOCUMENT:
                    raise
                errors[key] = failure_of(error)
            else:
                shown = {page.document for seen in finding.seen for page in seen.pages}
                traced.put(key, run_name, asdict(finding.verdict), report, shown)
    run.finish(batch, errors)
    return len(leaks)


def store_verdicts(installation: Installation, run_name: str) -> Stored:
    """Write a line for each leak, as `screennet trace --json` prints it, and list the reports."""
    run, traced = Run(installation.store, run_name), TracedLeaks(installation)
    plan, leaks = run.read(PLAN), run.read(LEAKS)
    errors = {key: x for batch in plan["batches"] for key, x in (run.result(batch) or {}).items()}
    verdicts, new, reports = [], [], {}
    with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
        records = list(pool.map(traced.get, leaks))
    for (key, name), record in zip(leaks.items(), records, strict=True):
        if record and (record["run"] == run_name or not plan["again"]):
            verdict, is_new = record["verdict"], record["run"] == run_name
            reports[name] = traced.report(key).address
        else:
            verdict, is_new = asdict(Verdict.failed(name, errors.get(key, _BATCH_FAILED))), True
        verdicts.append(verdict)
        if is_new:
            new.append(verdict)
    lines = "".join(json.dumps(verdict) + "\n" for verdict in verdicts)
    installation.storage.at(plan["verdicts"]).write(lines.encode())
    return Stored(
        verdicts=plan["verdicts"],
        reports=run.write("reports.json", reports).address,
        counts=_counted(verdicts),
        new_counts=_counted(new),
        untraced=first_few(one["leak"] for one in verdicts if one["verdict"] == "error"),
    )


def _key(leak: Source, hints: Mapping[str, Any]) -> str:
    return short_hash(leak.location.address, leak.version, json.dumps(hints, sort_keys=True))


def _counted(verdicts: list[dict[str, Any]]) -> dict[str, int]:
    outcomes = [verdict["verdict"] for verdict in verdicts]
    return {name: outcomes.count(name) for name in get_args(Outcome)}
