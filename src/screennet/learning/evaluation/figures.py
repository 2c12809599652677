"""The paper's figures 9 to 11, and one of moire beside real photos."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure

from screennet.engines import Engine
from screennet.engines.release import Release
from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.learning.evaluation import paper
from screennet.learning.evaluation.attacks import ATTACKS
from screennet.learning.evaluation.cameras import ANGLES, DISTANCES
from screennet.learning.evaluation.measure import Accuracy
from screennet.learning.evaluation.tiles import Sheet
from screennet.learning.pairs import Pair, flatness
from screennet.marking.style.paper_samples import named_sample
from screennet.marking.style.stylist import stylize
from screennet.runtime.leftovers import scratch_folder

AMPLIFIED = 10
MOIRE_COLUMNS = 6
# In levels: the depths that are black and white in a picture of a spectrum.
SPECTRUM_RANGE = (0.005, 1.0)


def styles(sheets: Sequence[Sheet], engine: Engine) -> Figure:
    whitest = sorted((sheet.original for sheet in sheets), key=lambda page: -np.median(page))[:3]
    names = {"none": "Original", "paper": "paper", "aged": "aged"}
    return _grid(
        {
            label: [stylize(page, named_sample(name), engine.stylize) for page in whitest]
            for name, label in names.items()
        }
    )


def attacks(marked: Pixels, cover: Pixels) -> Figure:
    edited = [attack(marked, cover, np.random.default_rng(0)) for attack in ATTACKS.values()]
    differences = [cv2.convertScaleAbs(cv2.absdiff(x, marked), alpha=AMPLIFIED) for x in edited]
    rows = {"Marked": [marked] * len(edited), "Edited": edited}
    return _grid(rows | {f"Difference x{AMPLIFIED}": differences}, list(ATTACKS))


def scenes(accuracy: Mapping[str, Accuracy]) -> Figure:
    figure = Figure((11, 3.6), layout="constrained")
    for axes, group in zip(figure.subplots(1, 2, sharey=True), (DISTANCES, ANGLES), strict=True):
        names = [name for name in group if name in accuracy]
        theirs = [paper.ACCURACY.get(name, (np.nan, np.nan)) for name in names]
        axes.plot(names, [accuracy[name].mean for name in names], "o-", label="Ours, simulated")
        axes.plot(names, [x for x, _ in theirs], "s--", label="Paper, real cameras")
        axes.plot(names, [x for _, x in theirs], "^:", label="Paper's StegaStamp")
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Bits right")
    figure.axes[0].legend(loc="lower left")
    return figure


def moire(pairs: Sequence[Pair], release: Release) -> Figure:
    """Show real photos over what the network makes of their clean images alone."""
    from screennet.learning.nets.filters import SIDE
    from screennet.learning.training.fit_moire import imagine

    toned = [pair.toned() for pair in pairs[:MOIRE_COLUMNS]]
    clean, photos = (
        np.stack([resize(x[: 3 * SIDE // 2, : 3 * SIDE // 2], (SIDE, SIDE)) for x in images])
        for images in ([pair.clean for pair in toned], [pair.photo for pair in toned])
    )
    with scratch_folder() as scratch:
        release.write_to(scratch)
        made = imagine(scratch, clean)
    return _grid(
        {
            "Real photo": list(photos),
            "Its spectrum": list(map(_spectrum, photos, clean)),
            "Moire network": list(made),
            "Its spectrum ": list(map(_spectrum, made, clean)),
        }
    )


def _spectrum(photo: Pixels, clean: Pixels) -> Floats:
    added = (photo.astype(np.float32) - clean) * flatness(clean)
    window = np.outer(*[np.hanning(len(photo))] * 2)[..., None]
    depths = np.abs(np.fft.fft2(added * window, axes=(0, 1))).mean(axis=2) / window.sum()
    low, high = np.log(SPECTRUM_RANGE)
    return np.asarray((np.log(np.fft.fftshift(depths) + 1e-9) - low) / (high - low))


def _grid(rows: Mapping[str, Sequence[Pixels]], titles: Sequence[str] = ()) -> Figure:
    first = next(iter(rows.values()))
    height = 12 / max(len(first), 4) * min(first[0].shape[0] / first[0].shape[1], 1.5)
    size = 12 * min(len(first) / 4, 1) + 0.3, height * len(rows) + 0.3
    figure = Figure(size, layout="constrained")
    cells = figure.subplots(len(rows), len(first), squeeze=False)
    for line, (label, images) in zip(cells, rows.items(), strict=True):
        line[0].set_ylabel(label)
        for axes, image in zip(line, images, strict=True):
            axes.imshow(image, cmap="magma", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
    for axes, title in zip(cells[0], titles, strict=False):
        axes.set_title(title, fontsize=9)
    return figure
