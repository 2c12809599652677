"""The paper's tables 3 to 5 for HiDDeN, StegaStamp and ScreenNet, and the moire network's share.

    python -m benchmarks.baselines CORPUS TOOLS WORK [RUN...]

CORPUS holds pages and screen, each with train and test. TOOLS holds photograph.py and replay.py.
What WORK holds from an earlier call is not done again. Given names, it does only those runs.
"""

import argparse
import json
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest import mock

import keras
import numpy as np

from benchmarks.ablations import SHORT, RunEngine, files, one_by_one, replayed
from benchmarks.baselines.networks import Baseline, Hidden, StegaStamp
from benchmarks.baselines.training import marked_by, train_baseline
from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import SHIPPED, Release
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.tiles import BITS, TILE
from screennet.learning.evaluation.attacks import ATTACKS
from screennet.learning.evaluation.cameras import SCENES, script_camera
from screennet.learning.evaluation.measure import after_attack, in_scene
from screennet.learning.evaluation.tiles import Marking, Sheet, as_a_copy, mark_all
from screennet.learning.nets import fringe_filter
from screennet.learning.training.data import Data
from screennet.learning.training.examples import Examples, read_examples
from screennet.learning.training.fit import train
from screennet.marking.style.paper_samples import named_sample

BUDGET = SHORT.changed(steps=1500, checkpoint_steps=150, variants=4, white_pages=50)
# Under the cosine decay, these average about the papers' rates. At 0.0005 StegaStamp never starts.
HIDDEN_RATE, STEGASTAMP_RATE = 0.002, 0.00015
STRENGTH = 2.5
# Moire's share shows only on a faint mark. These runs are shorter, since there are four.
SHARE_BUDGET, SHARE_STRENGTH = BUDGET.changed(steps=300, variants=1, white_pages=24), 0.75
PAGES = "bitonal-01.tif", "arabic-04.webp", "form-01.jpg", "typewritten-02.jpg"
EDITS = list(ATTACKS)[:5]
PAPERS_SCENES = [scene for scene in SCENES if scene != "angle45-side"]

Figures = dict[str, float]


class BaselineEngine(EmbeddedEngine):
    def __init__(self, baseline: Baseline) -> None:
        super().__init__(Release.open(SHIPPED))
        tiles, words = keras.Input((TILE, TILE, 3)), keras.Input((BITS,))
        self._marker = keras.Model([tiles, words], marked_by(baseline, tiles, words))
        self._reader = keras.Model(tiles, baseline.read(tiles))

    def mark(self, sheet: Sheet, _: EmbeddedEngine, __: float) -> Pixels:
        return np.rint(one_by_one(self._marker, sheet.tiles, sheet.words)).astype(np.uint8)

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        return one_by_one(self._reader, tiles)


class Bench:
    def __init__(self, corpus: Path, tools: Path) -> None:
        self._corpus, self._tools = corpus, tools
        self._examples = read_examples(
            files(corpus / "pages/train"), files(corpus / "screen/train")
        )
        tested = files(*(corpus / "pages/test" / name for name in PAGES))
        self._pages = read_examples(tested, []).pages

    def baseline(self, make: Callable[[], Baseline], rate: float, folder: Path) -> Figures:
        preset = BUDGET.changed(learning_rate=rate)
        keras.utils.set_random_seed(preset.seed)
        baseline, canvases = make(), Data(Examples(self._examples.pages, []), preset).varied()
        train_baseline(baseline, canvases, preset, folder)
        engine = BaselineEngine(baseline)
        return self._measure(engine, engine.mark, "none", STRENGTH, PAPERS_SCENES)

    def screennet(self, folder: Path) -> Figures:
        train(self._examples, folder, BUDGET)
        return self._measure(RunEngine(folder, BITS), as_a_copy, "paper", STRENGTH, PAPERS_SCENES)

    def share(self, folder: Path, *, has_filter: bool, has_network: bool) -> Figures:
        preset = SHARE_BUDGET.changed(moire=has_network)
        unfiltered = mock.patch.object(fringe_filter, "peaks", keras.ops.zeros_like)
        with nullcontext() if has_filter else unfiltered:
            train(self._examples, folder, preset)
            engine = RunEngine(folder, BITS)
            found = self._measure(engine, as_a_copy, "paper", SHARE_STRENGTH, ["40cm"])
            real = replayed(engine, preset, self._corpus, self._tools, folder)
        edits = statistics.mean(found[name] for name in EDITS)
        return {"Five edits": edits, "40cm": found["40cm"], "replay.py": real}

    def _measure(
        self,
        engine: EmbeddedEngine,
        marking: Marking,
        style: str,
        strength: float,
        scenes: Sequence[str],
    ) -> Figures:
        camera = script_camera(self._tools / "photograph.py")
        sheets = [
            Sheet.of(page, named_sample(style), engine, BITS, seed)
            for seed, page in enumerate(self._pages)
        ]
        marked = mark_all(sheets, engine, marking, strength)
        untouched = after_attack(sheets, marked, engine, lambda tile, _, __: tile).mean
        found = {"PSNR": marked.psnr, "SSIM": marked.ssim, "Untouched": untouched}
        found |= {name: after_attack(sheets, marked, engine, ATTACKS[name]).mean for name in EDITS}
        return found | {x: in_scene(sheets, marked, engine, camera, x).mean for x in scenes}


def print_table(names: Iterable[str], results: Mapping[str, Figures]) -> None:
    if columns := {name: results[name] for name in names if name in results}:
        print(f"\n| | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for row in next(iter(columns.values())):
            print(f"| {row} | {' | '.join(f'{one[row]:.4f}' for one in columns.values())} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("runs", nargs="*")
    given = parser.parse_args()
    bench = Bench(given.corpus, given.tools)
    models: dict[str, Callable[[Path], Figures]] = {
        "HiDDeN": partial(bench.baseline, Hidden, HIDDEN_RATE),
        "StegaStamp": partial(bench.baseline, StegaStamp, STEGASTAMP_RATE),
        "ScreenNet": bench.screennet,
    }
    shares: dict[str, Callable[[Path], Figures]] = {
        "neither": partial(bench.share, has_filter=False, has_network=False),
        "network": partial(bench.share, has_filter=False, has_network=True),
        "filter": partial(bench.share, has_filter=True, has_network=False),
        "both": partial(bench.share, has_filter=True, has_network=True),
    }
    results = {}
    for name, run in (models | shares).items():
        file = given.work / name / "result.json"
        if not file.exists() and name in (given.runs or [name]):
            file.write_text(json.dumps(run(file.parent)))
        if file.exists():
            results[name] = json.loads(file.read_text())
    print_table(models, results)
    print_table(shares, results)


if __name__ == "__main__":
    main()
