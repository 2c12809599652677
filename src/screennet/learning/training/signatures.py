"""What a release computes, for both of its forms. docs/serving.md describes these."""

from collections.abc import Callable
from dataclasses import dataclass

import tensorflow as tf
from keras import ops

from screennet.engines.release import ENCODER_MODEL, STYLE_MODEL
from screennet.imaging.tiles import TILE
from screennet.learning.nets import tile_mark
from screennet.learning.nets.filters import Tensor
from screennet.learning.training.parts import Parts
from screennet.marking.style.paper_samples import SAMPLE

Function = Callable[..., dict[str, Tensor]]


@dataclass(frozen=True)
class Signature:
    name: str
    onnx_file: str
    function: Function
    inputs: list[tf.TensorSpec]


def signatures_of(parts: Parts, bits: int) -> list[Signature]:
    networks = parts.networks

    def watermark(tiles: Tensor, words: Tensor, strengths: Tensor) -> dict[str, Tensor]:
        marked = tile_mark.watermark(networks, _real(tiles), _bits(words), strengths)
        return {"marked": ops.cast(marked, "uint8")}

    def stylize(tiles: Tensor, samples: Tensor, noise: Tensor) -> dict[str, Tensor]:
        paper, masks = parts.style(_real(tiles), samples, _real(noise))
        return {"masks": masks, "paper": paper}

    def encode(tiles: Tensor, words: Tensor) -> dict[str, Tensor]:
        return {"changes": networks.encoder(_real(tiles), _bits(words))[..., 0]}

    def decode(tiles: Tensor, references: Tensor) -> dict[str, Tensor]:
        return {"logits": networks.decoder(_real(tiles), _real(references))}

    def decode_blind(tiles: Tensor) -> dict[str, Tensor]:
        return {"logits": networks.read_blind(_real(tiles))}

    tiles, references = (_batch(name, tf.uint8, TILE, TILE, 3) for name in ("tiles", "references"))
    words, strengths = _batch("words", tf.uint8, bits), _batch("strengths", tf.float32)
    samples = _batch("samples", tf.float32, SAMPLE, SAMPLE, 3)
    noise = _batch("noise", tf.uint8, TILE, TILE)
    return [  # the first is also `serving_default`
        Signature("watermark", "watermark.onnx", watermark, [tiles, words, strengths]),
        Signature("stylize", STYLE_MODEL, stylize, [tiles, samples, noise]),
        Signature("encode", ENCODER_MODEL, encode, [tiles, words]),
        Signature("decode", "decoder.onnx", decode, [tiles, references]),
        Signature("decode_blind", "blind_decoder.onnx", decode_blind, [tiles]),
    ]


def _batch(name: str, dtype: tf.DType, *shape: int) -> tf.TensorSpec:
    return tf.TensorSpec((None, *shape), dtype, name)


def _real(values: Tensor) -> Tensor:
    return ops.cast(values, "float32")


def _bits(words: Tensor) -> Tensor:
    """Count all but 0 as 1. An assertion would fail the other clients' requests in the batch."""
    return ops.minimum(_real(words), 1)
