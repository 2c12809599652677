"""Whether retraining's gate promotes candidates that differ from the release only by noise.

    python -m benchmarks.gate PAGES WORK [--judge CURRENT CANDIDATE...]

PAGES is a folder of scans that no release has learned from. `--judge` takes folders of releases,
and judges those in place of the noisy ones.
"""

import argparse
import shutil
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import onnx

from screennet.engines.release import SHIPPED, Release, seal
from screennet.imaging.arrays import Pixels
from screennet.learning.retraining.comparison import LEAST_PAGES, gains, losses
from screennet.learning.retraining.decision import table_of
from screennet.learning.retraining.scores import Scores, score
from screennet.learning.training.examples import read_pages, refuse
from screennet.storage import Storage, find_sources

# Each candidate's noise, as a share of the RMS of each layer's weights.
NOISES = np.geomspace(0.001, 0.03, 20)
# A release with this much is truly worse, so the shipped one must be accepted in its place.
HARMFUL_NOISE = 0.4
NETWORKS = "encoder.onnx", "decoder.onnx", "blind_decoder.onnx"


def is_kernel(tensor: onnx.TensorProto) -> bool:
    """The other large tensors are fixed filters and codes."""
    return len(tensor.dims) == 4 and min(tensor.dims) > 1


def with_noise(folder: Path, share: float, seed: int, networks: tuple[str, ...]) -> Release:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(SHIPPED, folder, ignore=shutil.ignore_patterns("release.json"))
    rng = np.random.default_rng(seed)
    for name in networks:
        model = onnx.load(folder / name)
        for tensor in filter(is_kernel, model.graph.initializer):
            weights = onnx.numpy_helper.to_array(tensor)
            noise = rng.normal(0, share * np.sqrt(np.mean(weights**2)), weights.shape)
            noisy = (weights + noise).astype(weights.dtype)
            tensor.CopyFrom(onnx.numpy_helper.from_array(noisy, tensor.name))
        onnx.save(model, folder / name)
    seal(folder, Release.open(SHIPPED).bits)
    return Release.open(folder)


def outcome(ours: Scores, theirs: Scores) -> str:
    return "rejected" if losses(ours, theirs) else "accepted" if gains(ours, theirs) else "no gain"


def judge_releases(folders: Sequence[Path], pages: Sequence[Pixels]) -> None:
    scores = {str(folder): score(Release.open(folder), pages) for folder in folders}
    (_, theirs), *candidates = scores.items()
    print(table_of(scores))
    for name, ours in candidates:
        print(f"\n{name}: {outcome(ours, theirs)}", losses(ours, theirs), gains(ours, theirs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("pages", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--judge", type=Path, nargs="+")
    given = parser.parse_args()
    sources = find_sources([Storage().at(str(given.pages))])
    if given.judge:
        judge_releases(given.judge, list(read_pages(sources, refuse)))
        return
    pages = list(islice(read_pages(sources, refuse), LEAST_PAGES))
    shipped, outcomes = score(Release.open(SHIPPED), pages), []
    print("| Noise | Change in score | In PSNR, dB | Outcome |\n|---|---|---|---|")
    for seed, share in enumerate(NOISES):
        ours = score(with_noise(given.work, share, seed, NETWORKS), pages)
        outcomes.append(outcome(ours, shipped))
        changes = np.mean([ours.score - shipped.score, ours.psnr - shipped.psnr], axis=1)
        print(f"| {share:.2%} | {changes[0]:+.3f} | {changes[1]:+.3f} | {outcomes[-1]} |")
    print(f"\n{dict(Counter(outcomes))}")
    worse = score(with_noise(given.work, HARMFUL_NOISE, 0, NETWORKS[1:]), pages)
    gain = np.mean(shipped.score - worse.score)
    print(f"The shipped release gains {gain:.2f} on a harmed one: {outcome(shipped, worse)}")


if __name__ == "__main__":
    main()
