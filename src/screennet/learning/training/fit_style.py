"""The style network's stage of training, against its discriminator."""

from keras import losses, ops

from screennet.learning.nets.filters import Tensor, enlarge, smooth
from screennet.learning.nets.style import CONTRAST, Style, discriminator, grain_of, moments
from screennet.learning.training.loop import Batch, Objective
from screennet.learning.training.style_data import CROP, KINDS
from screennet.marking.style.paper_samples import SAMPLE

WEIGHTS = {"style": 4.0, "scales": 4.0, "mask": 2.0, "adversarial": 0.1, "discriminator": 0.3}
# In pixels. VGG's first layers see no blotch, so the grain is also compared at these blurs.
SCALES = (0.7, 2.0, 5.0)


class StyleObjective(Objective):
    def __init__(self, style: Style, seed: int) -> None:
        super().__init__(WEIGHTS, seed)
        self.style = style
        self.discriminator = discriminator(len(KINDS))

    def figures(self, batch: Batch) -> dict[str, Tensor]:
        pages, masks, samples, kinds, noise = batch
        grain, logits = self.style.draw(pages, samples, noise)
        rim = (CROP - SAMPLE) // 2
        drawn, real = grain[:, rim:-rim, rim:-rim], grain_of(samples)
        levels = zip(self.style.features_of(drawn), self.style.features_of(real), strict=True)
        frozen = [ops.stop_gradient(weight.value) for weight in self.discriminator.weights]
        judged, _ = self.discriminator.stateless_call(frozen, [], drawn)
        caught = self.discriminator(ops.stop_gradient(drawn))[:, 0]
        return {
            "style": sum(_unlike(ours, theirs) for ours, theirs in levels),
            "scales": sum(_unlike(smooth(drawn, x), smooth(real, x)) for x in SCALES),
            "mask": ops.mean(losses.binary_crossentropy(masks, logits, from_logits=True)),
            "adversarial": _as_real(judged, kinds),
            "discriminator": _as_real(self.discriminator(real), kinds) + ops.mean(caught**2),
        }

    def pictures(self, batch: Batch) -> list[Tensor]:
        pages, _, samples, _, noise = batch
        grain, logits = self.style.draw(pages, samples, noise)
        real = ops.pad(grain_of(samples), [(0, 0), *[(0, CROP - SAMPLE)] * 2, (0, 0)])
        mask = enlarge(255 * ops.sigmoid(logits), 2)
        return [pages, mask, 128 + CONTRAST * real, 128 + CONTRAST * grain]


def _unlike(ours: Tensor, theirs: Tensor) -> Tensor:
    pairs = zip(moments(ours), moments(theirs), strict=True)
    return sum(ops.mean((first - second) ** 2) for first, second in pairs)


def _as_real(scores: Tensor, kinds: Tensor) -> Tensor:
    """Return a least-squares loss on being real, plus a cross-entropy on the kind of paper."""
    misnamed = losses.sparse_categorical_crossentropy(kinds, scores[:, 1:], from_logits=True)
    return ops.mean((scores[:, 0] - 1) ** 2) + ops.mean(misnamed)
