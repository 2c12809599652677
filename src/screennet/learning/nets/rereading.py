"""A blind decoder's second look at a tile, guided by the bits of its first. It is not trained."""

from keras import ops

from screennet.learning.nets.filters import Tensor, smooth
from screennet.learning.nets.message import MessagePlane

ROUNDS = 2
# In cells: the reach over which the mark is taken to be there or not.
PRESENCE_SIGMA = 7.0
# How firmly a bit of average confidence is believed, and how much of its pattern is then taken out.
FIRMNESS = 2.0
CANCELLED = 0.8


def reread(message: MessagePlane, evidence: Tensor) -> Tensor:
    """Return logits, as confident on the whole as those of `message.gather`.

    The bits so far give a pattern. Where the evidence does not follow it, the mark was cut away and
    only noise is left. Where it does, each bit is read again with the other bits' patterns removed.
    """
    logits = first = message.gather(evidence)
    power = smooth(evidence**2, PRESENCE_SIGMA)
    power += 0.02 * _mean(power) + 1e-9
    for _ in range(ROUNDS):
        soft = ops.tanh(FIRMNESS * logits / _rms(logits))
        pattern = message.spread((soft + 1) / 2)
        energy = smooth(pattern**2, PRESENCE_SIGMA) + 1e-9
        gain = ops.relu(smooth(evidence * pattern, PRESENCE_SIGMA)) / energy
        presence = gain * ops.sqrt(energy / power)
        own = soft * _rms(message.gather(pattern)) / _rms(soft) * _mean(presence * gain)[:, 0, 0]
        logits = (
            message.gather(presence * (evidence - CANCELLED * gain * pattern)) + CANCELLED * own
        )
    return logits * _rms(first) / _rms(logits)


def _mean(images: Tensor) -> Tensor:
    return ops.mean(images, axis=(1, 2), keepdims=True)


def _rms(rows: Tensor) -> Tensor:
    return ops.sqrt(ops.mean(rows**2, axis=1, keepdims=True) + 1e-12)
