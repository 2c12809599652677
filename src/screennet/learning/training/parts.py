"""The three sets of weights that a run or a release holds, each in a file of its own."""

from dataclasses import dataclass
from pathlib import Path

import keras

from screennet.engines.release import ENCODER_MODEL, LEAKS_LEARNED
from screennet.learning.nets.moire import Moire, MoireBase
from screennet.learning.nets.networks import Networks
from screennet.learning.nets.paper import PaperMoire
from screennet.learning.nets.style import Style
from screennet.learning.nets.weights import load_weights
from screennet.learning.training.preset import PRESET_FILE, Preset, preset_in

STYLE_FILE = "style.npz"
MOIRE_FILE = "moire.npz"
WEIGHTS_FILE = "weights.npz"
UNFINISHED_FILE = "unfinished"
KEPT_FILES = (PRESET_FILE, STYLE_FILE, MOIRE_FILE, WEIGHTS_FILE)


def files_for_release(run: Path) -> list[Path]:
    """Return what a release takes from a run as it is. Only some runs have the last two."""
    files = (run / name for name in (*KEPT_FILES, LEAKS_LEARNED, ENCODER_MODEL))
    return [file for file in files if file.exists()]


@dataclass(frozen=True)
class Parts:
    style: Style
    moire: MoireBase
    networks: Networks

    @classmethod
    def build(cls, preset: Preset) -> "Parts":
        return cls(Style(), moire_for(preset), Networks(*preset.shape))

    @classmethod
    def load(cls, folder: Path) -> "Parts":
        parts = cls.build(preset_in(folder))
        for name, network in parts.by_file().items():
            load_weights(network, folder / name)
        return parts

    def by_file(self) -> dict[str, keras.Layer]:
        return {STYLE_FILE: self.style, MOIRE_FILE: self.moire, WEIGHTS_FILE: self.networks}


def moire_for(preset: Preset) -> MoireBase:
    return (PaperMoire if preset.architecture == "paper" else Moire)(preset.moire_widths)
