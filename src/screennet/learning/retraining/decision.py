"""What came of a retraining run, and its report."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from screennet.installation.run_files import Run
from screennet.learning.captures.store import HELD_OUT_ONE_IN
from screennet.learning.retraining.comparison import LEAST_PAGES, MEASURES, WORST_PAGE_NOISE
from screennet.learning.retraining.scores import Scores
from screennet.learning.retraining.snapshot import Snapshot

DECISION = "decision.json"
REPORT = "report.md"

Outcome = Literal["accepted", "rejected", "no gain", "too few pages", "nothing new"]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reasons: list[str]
    candidate: str
    """Empty if none was trained."""
    report: str
    """Its location."""
    table: str
    """The scores, in Markdown."""

    @classmethod
    def of(cls, run: Run) -> "Decision":
        return cls(**run.read(DECISION))

    @property
    def heading(self) -> str:
        subject = f"Candidate {self.candidate[:12]}" if self.candidate else "Not trained"
        return f"{subject}: {self.outcome}"


def record(
    run: Run, outcome: Outcome, reasons: list[str], candidate: str = "", table: str = ""
) -> Decision:
    """Write a decision, and its report, to the run's folder."""
    report = run.folder / REPORT
    decision = Decision(outcome, reasons, candidate, report.address, table)
    report.write(_report(decision, Snapshot.of(run)).encode())
    run.write(DECISION, asdict(decision))
    return decision


def table_of(columns: Mapping[str, Scores]) -> str:
    lines = [f"| | {' | '.join(columns)} | Noise |", f"|---|{'---|' * len(columns)}---|"]
    for name, measure in MEASURES.items():
        if all(len(getattr(one, name)) for one in columns.values()):
            values = " | ".join(f"{getattr(one, name).mean():.4f}" for one in columns.values())
            lines.append(f"| {measure.label} | {values} | {abs(measure.noise):g} |")
    worst = " | ".join(f"{one.score.min():.4f}" for one in columns.values())
    return "\n".join([*lines, f"| The score of the worst page | {worst} | {WORST_PAGE_NOISE} |"])


def _report(decision: Decision, snapshot: Snapshot) -> str:
    lines = [f"# {decision.heading}\n"]
    lines += [f"- {reason[0].upper()}{reason[1:]}." for reason in decision.reasons]
    if decision.candidate:
        lines += ["", decision.table, "", *_what_it_saw(snapshot)]
    if snapshot.skipped:  # indented, so that a file's name stays text
        lines += ["\nSkipped:\n", *(f"    {' '.join(text.split())}" for text in snapshot.skipped)]
    return "\n".join(lines) + "\n"


def _what_it_saw(snapshot: Snapshot) -> Iterator[str]:
    yield (
        f"It learned from {len(snapshot.pages)} pages, {len(snapshot.pairs)} pairs and "
        f"{len(snapshot.captures)} captures, for {snapshot.preset['steps']} steps."
    )
    if snapshot.preset.get("keep_encoder"):
        yield "It kept the encoder, so it can also read the copies that are already out."
    yield (
        f"It was judged on {len(snapshot.held_out)} held-out pages and a generated white one, in "
        "simulated photos."
    )
    if captured := len(snapshot.held_out_captures):
        yield f"It was also judged on the captures of {captured} pages."
    if snapshot.captures and captured < LEAST_PAGES:
        yield (
            f"A gain on captures can be told from noise only on {LEAST_PAGES} held-out pages: add "
            f"photos of {LEAST_PAGES * HELD_OUT_ONE_IN} different pages in all."
        )
