"""Deciding whether a candidate replaces the current release, and replacing it."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Literal

from screennet.engines.release import Release
from screennet.errors import UsageError
from screennet.installation.ledger import Promotion
from screennet.installation.opening import Records
from screennet.installation.private_store import PrivateStore
from screennet.installation.promotions import keep_whole
from screennet.installation.run_files import Run
from screennet.learning.retraining import step_folders
from screennet.learning.retraining.history import TrainingHistory
from screennet.learning.retraining.scores import Scores, score
from screennet.learning.retraining.snapshot import Snapshot, load_images

DECISION = "decision.json"
REPORT = "report.md"

Outcome = Literal["accepted", "rejected", "no gain"]


@dataclass(frozen=True)
class Measure:
    label: str
    noise: float
    """How far two equally good releases can differ. Negative where less is better."""
    can_gain: bool = True


MEASURES = {
    "psnr": Measure("PSNR against the original, dB", 0.1),
    "ssim": Measure("SSIM against the original", 0.0005),
    "mottle": Measure("Mottling, levels", -0.01),
    "seam": Measure("Seam, as a share of the mark", -0.05, can_gain=False),
    "score": Measure("Score of a tile, of 10", 0.08),
    "weakest_score": Measure("The same on the worst page", 0.25, can_gain=False),
    "blind_accuracy": Measure("Bits right, blind", 0.01),
}


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reasons: list[str]
    candidate: str
    report: str
    """Its location."""
    table: str
    """The scores, in Markdown."""


def judge(run: Run, store: PrivateStore) -> Decision:
    """Score the candidate beside the current release, and write the report."""
    snapshot = Snapshot.of(run)
    history, pages = TrainingHistory.of(store), load_images(snapshot.held_out, store)
    with step_folders.received(step_folders.CANDIDATE, run, store) as folder:
        candidate = Release.open(folder)
    rivals = {
        release: score(Release.load(store, release), pages)
        for release in dict.fromkeys([snapshot.base, history.origin_of(snapshot.base)])
    }
    ours = score(candidate, pages)
    losses = [
        f"{label} is worse than in release {release[:12]}"
        for release, theirs in rivals.items()
        for label, _, change in _changes(ours, theirs)
        if not change >= -1  # which also catches a figure that is not a number
    ]
    changes = _changes(ours, rivals[snapshot.base])
    gains = [f"{label} is better" for label, can_gain, change in changes if can_gain and change > 1]
    if not snapshot.data <= set(history.learned):
        gains.append("it has learned from new data, and is no worse")
    outcome: Outcome = "rejected" if losses else "accepted" if gains else "no gain"
    reasons = losses or gains or ["there is no new data, and nothing is better"]
    columns = {f"Candidate {candidate.id[:12]}": ours} | {
        f"{'Current' if release == snapshot.base else 'Origin'} {release[:12]}": theirs
        for release, theirs in rivals.items()
    }
    report = run.folder / REPORT
    decision = Decision(outcome, reasons, candidate.id, report.address, _table(columns))
    report.write(_report(decision, snapshot).encode())
    run.write(DECISION, asdict(decision))
    return decision


def promote_candidate(run: Run, records: Records) -> Promotion:
    """Make an accepted candidate current, unless another release became so in the meantime."""
    snapshot, decision = Snapshot.of(run), Decision(**run.read(DECISION))
    with step_folders.received(step_folders.CANDIDATE, run, records.store) as folder:
        if decision.outcome != "accepted" or Release.open(folder).id != decision.candidate:
            raise UsageError(f"this candidate was not accepted; see {decision.report}")
        release = keep_whole(folder, records)
    history = TrainingHistory.of(records.store).with_release(release.id, snapshot.base)
    history.write(records.store)
    promotion = records.ledger.promote(release.id, is_shipped=False, replacing=snapshot.base)
    replace(history, learned=sorted(snapshot.data | set(history.learned))).write(records.store)
    return promotion


def _changes(ours: Scores, theirs: Scores) -> Iterator[tuple[str, bool, float]]:
    """Yield how much better each measure is, in units of its noise."""
    for name, measure in MEASURES.items():
        change = (getattr(ours, name) - getattr(theirs, name)) / measure.noise
        yield measure.label, measure.can_gain, change


def _table(columns: Mapping[str, Scores]) -> str:
    lines = [f"| | {' | '.join(columns)} | Noise |", f"|---|{'---|' * len(columns)}---|"]
    for name, measure in MEASURES.items():
        values = " | ".join(f"{getattr(scores, name):.4f}" for scores in columns.values())
        lines.append(f"| {measure.label} | {values} | {abs(measure.noise):g} |")
    return "\n".join(lines)


def _report(decision: Decision, snapshot: Snapshot) -> str:
    lines = [
        f"# Candidate {decision.candidate[:12]}: {decision.outcome}\n",
        *(f"- {reason[0].upper()}{reason[1:]}." for reason in decision.reasons),
        f"\n{decision.table}",
    ]
    lines.append(
        f"\nIt learned from {len(snapshot.pages)} pages and {len(snapshot.pairs)} screen pairs, "
        f"for {snapshot.preset['steps']} steps. It was judged on {len(snapshot.held_out)} "
        "held-out pages and a generated white one, in simulated photos."
    )
    if snapshot.skipped:  # indented, so that a file's name stays text
        lines += ["\nSkipped:\n", *(f"    {' '.join(text.split())}" for text in snapshot.skipped)]
    return "\n".join(lines) + "\n"
