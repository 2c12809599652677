"""Tracing the leaks under a prefix, in batches."""

import json
import logging
from dataclasses import asdict, dataclass
from typing import Any, get_args

from screennet.errors import Fault, UsageError, failure_of, fault_of
from screennet.frontends.bulk.summary import first_few
from screennet.installation.ledger.traces import Case
from screennet.installation.opening import Installation
from screennet.installation.run_files import (
    PLAN,
    Run,
    new_plan_id,
    shared_location,
    source_as_json,
    source_from_json,
    split,
)
from screennet.marking.destination import make_destination
from screennet.runtime.threads import using_cores
from screennet.storage import find_sources
from screennet.tracing.hints import Hints
from screennet.tracing.job import Tracer
from screennet.tracing.verdict import Outcome, Verdict

# Starting a task and opening the page index take longer than a few traces.
BATCH_LEAKS = 50
_BATCH_FAILED = "its batch failed; see the log of `trace`, and trigger the run again"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stored:
    verdicts: str
    counts: dict[str, int]
    untraced: list[str]
    """The first few leaks whose verdict is `error`."""


def plan_tracing(
    installation: Installation, run_name: str, leaks: str, out: str | None, most_batches: int
) -> list[str]:
    storage, run = installation.storage, Run(installation.store, run_name)
    folder, file = shared_location(leaks, storage), run.folder / "verdicts.jsonl"
    found = find_sources([folder])
    if out:
        destination = shared_location(out, storage)
        file = destination / f"{run.slug}.jsonl"
        if file.is_within(folder):
            raise UsageError(
                f"{out} is inside {leaks}, so a later run would trace its verdicts; "
                "choose an `out` outside it"
            )
        make_destination(destination)
    parts = split([1] * len(found), BATCH_LEAKS, most_batches)
    batches = run.write_batches(
        new_plan_id(), ([source_as_json(leak) for leak in found[part]] for part in parts)
    )
    run.write(PLAN, {"verdicts": file.address, "batches": batches})
    return batches


def trace_batch(
    installation: Installation, run_name: str, batch: str, password: str | None, user: str = ""
) -> int:
    """Return the number of leaks. `user` is whoever triggered the run, if Airflow knows.

    One that cannot be read, or that meets a bug, gets the verdict `error`, which says which it was.
    Any other error is raised, for a retry.
    """
    run, verdicts = Run(installation.store, run_name), []
    with using_cores(installation.settings.cores):
        case = Case(name=run_name, run_by=user or "airflow", front_end="airflow")
        tracer = Tracer(installation, Hints(), password, case=case)
        for fields in run.batch(batch):
            leak = source_from_json(fields, installation.storage)
            try:
                verdicts.append(tracer.trace(leak).verdict)
            except Exception as error:
                if fault_of(error) is Fault.BUG:
                    log.exception("a bug in ScreenNet stopped %r", leak.name)
                elif fault_of(error) is not Fault.DOCUMENT:
                    raise
                verdicts.append(Verdict.failed(leak.name, failure_of(error)))
    run.finish(batch, [asdict(verdict) for verdict in verdicts])
    return len(verdicts)


def store_verdicts(installation: Installation, run_name: str) -> Stored:
    """Write a line for each leak, as `screennet trace --json` prints it."""
    run, storage = Run(installation.store, run_name), installation.storage
    plan = run.read(PLAN)
    verdicts: list[dict[str, Any]] = []
    for batch in plan["batches"]:
        verdicts += run.result(batch) or [
            asdict(Verdict.failed(source_from_json(leak, storage).name, _BATCH_FAILED))
            for leak in run.batch(batch)
        ]
    storage.at(plan["verdicts"]).write("".join(json.dumps(v) + "\n" for v in verdicts).encode())
    outcomes = [verdict["verdict"] for verdict in verdicts]
    counts = {name: outcomes.count(name) for name in get_args(Outcome)}
    untraced = first_few(verdict["leak"] for verdict in verdicts if verdict["verdict"] == "error")
    return Stored(plan["verdicts"], counts, untraced)
