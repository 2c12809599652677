"""The moire network's own stage of training."""

from pathlib import Path

import keras
import numpy as np
from keras import ops

from screennet.imaging.arrays import Pixels
from screennet.learning.nets.filters import Tensor
from screennet.learning.nets.moire import BANK, MoireBase
from screennet.learning.nets.weights import load_weights
from screennet.learning.training.fringes import moire_loss, waves_for
from screennet.learning.training.loop import Batch, Objective
from screennet.learning.training.parts import MOIRE_FILE, moire_for
from screennet.learning.training.preset import preset_in
from screennet.learning.training.random_draws import RandomDraws
from screennet.learning.training.screen_pairs import PairCrops


class MoireObjective(Objective):
    def __init__(self, moire: MoireBase, seed: int) -> None:
        super().__init__({"moire": 1}, seed)
        self.moire = moire

    def figures(self, batch: Batch) -> dict[str, Tensor]:
        return {"moire": imitation_loss(self.moire, batch, self.seeds)}

    def pictures(self, batch: Batch) -> list[Tensor]:
        return [batch[0], batch[1], _imitate(self.moire, batch, self.seeds)]


def imitation_loss(moire: MoireBase, batch: Batch, seeds: keras.random.SeedGenerator) -> Tensor:
    clean, photos, flat, _ = batch
    return moire_loss(_imitate(moire, batch, seeds), photos, clean, flat)


def _imitate(moire: MoireBase, batch: Batch, seeds: keras.random.SeedGenerator) -> Tensor:
    clean, _, _, codes = batch
    return moire(clean, waves_for(codes, RandomDraws(clean, seeds)))


def fill_bank(moire: MoireBase, crops: PairCrops, seed: int) -> None:
    """Measure new codes. The first half of a full bank stays, so no screen is ever forgotten."""
    bank = moire.bank.numpy().copy()
    for row in range(BANK // 2 if bank.any() else 0, BANK):
        bank[row] = crops.batch(1, np.random.default_rng([seed, row]))[3][0]
    moire.bank.assign(bank)


def imagine(folder: Path, clean: Pixels) -> Pixels:
    """Give (n, 200, 200, 3) images random moire, by the network of a run or a release."""
    moire = moire_for(preset_in(folder))
    load_weights(moire, folder / MOIRE_FILE)
    draws = RandomDraws(clean, keras.random.SeedGenerator(0))
    made = moire(clean.astype(np.float32), waves_for(draws.row_of(moire.bank), draws))
    return np.asarray(np.clip(np.rint(ops.convert_to_numpy(made)), 0, 255), np.uint8)
