"""Train short runs on an equal budget, and compare them, for docs/results.md.

    python benchmarks/ablations.py CORPUS TOOLS WORK

CORPUS holds pages and screen, each with train and test. TOOLS holds the outside simulators
photograph.py and replay.py. What WORK holds from an earlier call is not done again.
"""

import argparse
import json
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import keras
import numpy as np

from screennet.engines.embedded import EmbeddedEngine
from screennet.engines.release import SHIPPED, Release
from screennet.imaging.arrays import Bits, Floats, Pixels
from screennet.imaging.tiles import TILE
from screennet.learning.evaluation.attacks import ATTACKS
from screennet.learning.evaluation.cameras import script_camera
from screennet.learning.evaluation.measure import after_attack, in_scene, shares_right
from screennet.learning.evaluation.tiles import Sheet, as_a_copy, mark_all
from screennet.learning.training.examples import read_examples
from screennet.learning.training.fit import train
from screennet.learning.training.parts import Parts
from screennet.learning.training.preset import Preset, load_preset
from screennet.marking.style.paper_samples import named_sample
from screennet.marking.style.stylist import stylize
from screennet.marks.canvas import canvases_for
from screennet.marks.compose import Draft, StyledPage, prepare
from screennet.marks.paper import PAPER
from screennet.storage import LocalLocation, Source, find_sources

SHORT = load_preset("compact").changed(
    encoder_widths=(8, 12, 16),
    decoder_widths=(16, 24, 32),
    moire_steps=0,
    steps=150,
    learning_rate=0.003,
    mse_weight=0.02,
    spread_db=5,
    fainter_db=0,
    inked_share=0,
    printed_share=0,
    replayed_share=0,
    variants=1,
    white_pages=24,
    simulated_pairs=20,
)
RUNS = {
    "Style and moire network": SHORT,
    "Style only": SHORT.changed(moire=False),
    "Moire network only": SHORT.changed(style=False),
    "Neither": SHORT.changed(style=False, moire=False),
    **{f"Both, {bits} bits": SHORT.changed(bits=bits) for bits in (50, 150, 200)},
}
# Weak enough that the runs do not all read every bit.
STRENGTH = 1.5
WHITE = ("pages/test/bitonal-01.tif", "pages/test/bitonal-03.tif", "formats/pdf-google-docs.pdf")
TONED = ("arabic-04.webp", "form-01.jpg", "oldprint-09.jpg", "typewritten-02.jpg")


class RunEngine(EmbeddedEngine):
    """Runs a run's encoder and blind decoder on Keras as they were trained, with no export."""

    def __init__(self, folder: Path, bits: int) -> None:
        super().__init__(Release.open(SHIPPED))
        networks = Parts.load(folder).networks
        tiles, words = keras.Input((TILE, TILE, 3)), keras.Input((bits,))
        self._encoder = keras.Model([tiles, words], networks.encoder(tiles, words))
        self._decoder = keras.Model(tiles, networks.blind_decoder(tiles))

    def encode(self, tiles: Pixels, words: Bits) -> Floats:
        return one_by_one(self._encoder, tiles, words)[..., 0]

    def decode(self, tiles: Pixels, references: Pixels | None = None) -> Floats:
        return one_by_one(self._decoder, tiles)


def one_by_one(model: keras.Model, *inputs: Pixels) -> Floats:
    """Each size of batch would be compiled anew."""
    rows = zip(*(values[:, None].astype(np.float32) for values in inputs), strict=True)
    return np.concatenate([model.predict_on_batch(row if len(row) > 1 else row[0]) for row in rows])


def files(*paths: Path) -> list[Source]:
    return find_sources([LocalLocation(path) for path in paths])


def replayed(engine: RunEngine, preset: Preset, corpus: Path, tools: Path, work: Path) -> float:
    """Carry a mark through each real test photo once, four to a sheet."""
    cleans = sorted((corpus / "screen" / "test").glob("*.clean.jpg"))
    pairs = [str(path).removesuffix(".clean.jpg") for path in cleans]
    sheet, leak, shares = str(work / "sheet.png"), str(work / "leak.jpg"), []
    replay = [sys.executable, str(tools / "replay.py")]
    for first in range(0, len(pairs), 4):
        four = pairs[first : first + 4]
        subprocess.run([*replay, "sheet", sheet, *four], check=True)
        page = prepare(stylize(_read(sheet), _sample(preset), engine.stylize))
        canvas = canvases_for(*page.size)[0]
        words = np.random.default_rng(first).integers(0, 2, (canvas.tiles, preset.bits), np.uint8)
        cv2.imwrite(sheet, _with_paper_mark(page, words, engine)[..., ::-1])
        subprocess.run([*replay, "leak", sheet, leak, *four], check=True)
        shares += shares_right(canvas.cut(canvas.draw(_read(leak))), words, engine)
    return statistics.mean(shares)


def _with_paper_mark(page: StyledPage, words: Bits, engine: RunEngine) -> Pixels:
    draft = Draft(page, engine, STRENGTH)
    PAPER.embed(draft, lambda layer, count: words)
    return draft.pixels()


def _read(path: str) -> Pixels:
    return np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB))


def _sample(preset: Preset) -> Floats | None:
    return named_sample("paper" if preset.style else "none")


def measure(preset: Preset, folder: Path, corpus: Path, tools: Path) -> Sequence[str]:
    engine, camera = RunEngine(folder, preset.bits), script_camera(tools / "photograph.py")
    paths = [corpus / name for name in WHITE] + [corpus / "pages" / "test" / name for name in TONED]
    sheets = [
        Sheet.of(
            read_examples(files(path), []).pages[0], _sample(preset), engine, preset.bits, seed
        )
        for seed, path in enumerate(paths)
    ]
    marked = mark_all(sheets, engine, as_a_copy, STRENGTH)
    edits = [after_attack(sheets, marked, engine, x).mean for x in list(ATTACKS.values())[:5]]
    photos = [
        in_scene(some, mark_all(some, engine, as_a_copy, STRENGTH), engine, camera, "40cm").mean
        for some in (sheets[: len(WHITE)], sheets[len(WHITE) :])
    ]
    shares = statistics.mean(edits), *photos, replayed(engine, preset, corpus, tools, folder)
    return [f"{marked.psnr:.1f} dB", f"{marked.ssim:.3f}", *(f"{share:.3f}" for share in shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("corpus", "tools", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    examples = read_examples(
        files(args.corpus / "pages/train"), files(args.corpus / "screen/train")
    )
    rows = []
    for number, (name, preset) in enumerate(RUNS.items()):
        folder = args.work / str(number)
        if not (result := folder / "result.json").exists():
            train(examples, folder, preset)
            result.write_text(json.dumps(measure(preset, folder, args.corpus, args.tools)))
        rows.append(f"| {' | '.join([name, *json.loads(result.read_text())])} |")
    print("| Run | PSNR | SSIM | Five edits | `40cm`, white | `40cm`, toned | `replay.py` |")
    print("|---|---|---|---|---|---|---|", *rows, sep="\n")


if __name__ == "__main__":
    main()
