"""`screennet evaluate`: mark the test pages, measure, and write the report."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import Release
from screennet.errors import UsageError
from screennet.imaging.arrays import Floats
from screennet.learning.evaluation import figures
from screennet.learning.evaluation.attacks import ATTACKS
from screennet.learning.evaluation.cameras import SCENES, own_camera, script_camera
from screennet.learning.evaluation.measure import after_attack, in_scene
from screennet.learning.evaluation.report import Results, report
from screennet.learning.evaluation.tiles import (
    Sheet,
    as_a_copy,
    as_tiles,
    mark_all,
    mark_to_the_limit,
)
from screennet.learning.training.examples import Examples
from screennet.marks.compose import check_strength
from screennet.runtime.progress import Progress, silent

REPORT_FILE = "report.md"
RESULTS_FILE = "results.json"


@dataclass(frozen=True, kw_only=True)
class Conditions:
    sample: Floats | None
    scenes: Sequence[str] = tuple(SCENES)
    camera: Path | None = None
    strength: float | None = None
    """By default, the most that keeps 38 dB and an SSIM of 0.97."""
    as_copies: bool = False

    def __post_init__(self) -> None:
        for scene in set(self.scenes) - SCENES.keys():
            raise UsageError(f"there is no scene {scene!r}; there are {', '.join(SCENES)}")
        if self.strength is not None:
            check_strength(self.strength)


def evaluate(
    release: Release, examples: Examples, out: Path, given: Conditions, progress: Progress = silent
) -> Results:
    camera = script_camera(given.camera) if given.camera else own_camera
    out.mkdir(parents=True, exist_ok=True)
    engine, steps = EmbeddedEngine(release), 1 + len(ATTACKS) + len(given.scenes)
    progress("marking", 0, steps)
    sheets = [
        Sheet.of(page, given.sample, engine, release.bits, seed)
        for seed, page in enumerate(examples.pages)
    ]
    marking = as_a_copy if given.as_copies else as_tiles
    if given.strength:
        marked = mark_all(sheets, engine, marking, given.strength)
    else:
        marked = mark_to_the_limit(sheets, engine, marking)
    accuracy = {}
    for done, name in enumerate([*ATTACKS, *given.scenes], 1):
        progress(name, done, steps)
        if name in ATTACKS:
            accuracy[name] = after_attack(sheets, marked, engine, ATTACKS[name])
        else:
            accuracy[name] = in_scene(sheets, marked, engine, camera, name)
    results = Results(
        release=release.id,
        bits=release.bits,
        pages=len(sheets),
        tiles=sum(sheet.canvas.tiles for sheet in sheets),
        marking="as copies are" if given.as_copies else "by the `watermark` signature",
        camera=f"`{given.camera.name if given.camera else 'screennet.camera'}`",
        strength=marked.strength,
        psnr=marked.psnr,
        ssim=marked.ssim,
        psnr_with_style=marked.psnr_with_style,
        accuracy=accuracy,
    )
    (out / RESULTS_FILE).write_text(json.dumps(asdict(results), indent=1) + "\n")

    busiest = int(np.argmax(sheets[0].tiles.std(axis=(1, 2, 3))))
    drawn = {
        "styles.png": ("Figure 9: the styles.", figures.styles(sheets, engine)),
        "edits.png": (
            "Figure 10: the edits.",
            figures.attacks(marked.tiles[0][busiest], sheets[0].tiles[busiest]),
        ),
        "scenes.png": ("Figure 11: distances and angles.", figures.scenes(accuracy)),
    }
    if screens := [pair for pair in examples.pairs if not pair.is_printed]:
        caption = "Real photos and the moire network's own, with the spectra of what each adds."
        drawn["moire.png"] = caption, figures.moire(screens, release)
    for file, (_, figure) in drawn.items():
        figure.savefig(out / file, dpi=110)
    captions = {file: caption for file, (caption, _) in drawn.items()}
    (out / REPORT_FILE).write_text(report(results, captions), encoding="utf-8")
    return results
