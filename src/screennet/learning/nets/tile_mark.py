"""Marking a single tile, for a reader who will have no reference."""

from keras import ops

from screennet.imaging.tiles import PAPER_RMS
from screennet.learning.nets.filters import (
    RGB_TO_YCC,
    Tensor,
    enlarge,
    mix_channels,
    shrink,
    shrink_tiles,
    smooth,
    to_tile,
)
from screennet.learning.nets.networks import Networks
from screennet.marks.paper.embed import HALF_TEXTURE, TEXTURE_RMS

# The trial mark is read at this share of its depth, to show which bits a hard journey would lose.
TRIAL_DEPTH = 0.3
# How far a bit's share of the mark follows its shortfall in the trial, and its limits.
RESPONSE = 0.7
LEAST_SHARE, MOST_SHARE = 0.4, 2.0


def watermark(networks: Networks, tiles: Tensor, words: Tensor, strengths: Tensor) -> Tensor:
    """Return marked tiles, in whole levels. `strengths` has one number for each.

    To a blind decoder the tile's own ink is noise, which favours some bits and harms others. The
    encoder has the tile, so it tries a mark and then moves depth from the former to the latter.
    """
    depth = _depth(tiles) * ops.reshape(strengths, (-1, 1, 1, 1))
    trial = tiles + TRIAL_DEPTH * depth * to_tile(networks.encoder(tiles, words))
    margins = networks.blind_decoder(trial) * (2 * words - 1)
    usual = ops.mean(margins, axis=1, keepdims=True)
    scale = ops.mean(ops.abs(margins), axis=1, keepdims=True) + 1e-3
    shares = ops.clip(1 + RESPONSE * (usual - margins) / scale, LEAST_SHARE, MOST_SHARE)
    change = to_tile(networks.encoder(tiles, 0.5 + (words - 0.5) * shares))
    return ops.clip(ops.round(tiles + depth * change), 0, 255)


def _depth(tiles: Tensor) -> Tensor:
    """Do for a tile as `mark.compose` does for a page."""
    grey = mix_channels(shrink_tiles(tiles, 2), RGB_TO_YCC[:, :1])
    texture = smooth(shrink(ops.abs(grey - smooth(grey, 2.0)), 2), 1.5)
    texture = ops.max_pool(-ops.max_pool(-texture, 11, 1, "same"), 11, 1, "same")
    earned = smooth(texture / (texture + HALF_TEXTURE), 2.0)
    return enlarge(PAPER_RMS + (TEXTURE_RMS - PAPER_RMS) * earned, 4)
