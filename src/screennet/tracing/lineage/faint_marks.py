"""How well a leak has kept the first holder's mark, and so what else it would have kept."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.warps import Leak
from screennet.installation.ledger import Copy, Recipe
from screennet.installation.ledger.lineage import Setting
from screennet.installation.opening import Installation
from screennet.installation.references import load_image
from screennet.marks.probe import PROBE, probe_on
from screennet.marks.words import PageWords
from screennet.tracing.lineage.cells import centres, grown, hull_of
from screennet.tracing.lineage.grain import Gain, Residue, in_band
from screennet.tracing.lineage.later_copy import LaterEvidence
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.window import Window

# Each gain is taken this many of its errors from where it was measured, against the first holder.
ERRORS = 3
# A grain's gain, as a share of her mark's. Leaks of pasted photos had 1.6 or more, and photos of
# her own page up to 0.1.
GRAIN_LACKING, GRAIN_KEPT = 0.3, 0.6
# A trial mark has this share of the depth that hers has in the leak. A later copy's own mark has at
# least five eighths of her mark's depth, and has been through fewer steps.
TRIAL_DEPTH = 0.5


@dataclass(frozen=True, eq=False)
class FaintMarks:
    leaked: LeakedPage
    copy: Copy
    installation: Installation

    def has_grain(self, setting: Setting) -> bool:
        """Say whether the leak has a pattern that only the later page's figure has."""
        if setting.grain is None:
            return False
        grain, mark = self._gains(setting.grain)
        return grain.least(ERRORS) > GRAIN_KEPT * max(mark.value, 0)

    def lacks_grain(self, setting: Setting) -> bool:
        """Say whether the leak lacks that pattern, in places where it has kept her mark."""
        if setting.grain is None:
            return False
        grain, mark = self._gains(setting.grain)
        kept = mark.least(ERRORS) / max(setting.contrast, 1)
        return max(grain.most(ERRORS), 0) < GRAIN_LACKING * kept

    def trial_score(self, evidence: LaterEvidence, setting: Setting, recipe: Recipe) -> float:
        """Add a faint mark to the leak, where a later copy's would be, and return its score."""
        figure, store = evidence.figure, self.installation.store
        references, engine = figure.later.references, self.installation.engines[recipe.release]
        canvas, window = references[-1].canvas, Window.around(evidence.area, references[-1].canvas)
        depth = TRIAL_DEPTH * self._residue.gain_of(self._mark).least(ERRORS)
        depth *= min(1, recipe.strength / self.copy.recipe.strength)
        depth /= max(setting.contrast, 1) * math.sqrt(len(references))
        earlier = figure.facing_later(Leak(load_image(store, figure.earlier.references[0])))
        redrawn = partial(figure.drawn_on_later, earlier, canvas.size)
        view = window.view_of(evidence.leak, evidence.warp, 0, redrawn, evidence.area)
        if view is None or depth <= 0:
            return 0
        rng = np.random.default_rng(0)
        words = rng.integers(2, size=(view.canvas.tiles, PROBE.word_bits), dtype=np.uint8)
        change = depth * probe_on(view.unmarked, view.canvas, lambda _: words, engine)
        change += rng.uniform(-0.5, 0.5, change.shape)  # so that rounding keeps it
        cells = Leak(255 * self._marked_cells(evidence, setting).astype(np.uint8))
        cells = cells.mirrored if figure.is_mirrored else cells
        change *= view.in_view & (window.cut(figure.drawn_on_later(cells, canvas.size)) > 127)
        seen = np.clip(np.rint(view.seen + change[..., None]), 0, 255).astype(np.uint8)
        bits = PROBE.read(replace(view, seen=seen), engine)
        return float(np.sum(bits.levels * (2.0 * words - 1)) / max(bits.norm, 1))

    def _marked_cells(self, evidence: LaterEvidence, setting: Setting) -> Pixels:
        """The cells in which the leak would surely have a later mark. The page's rim is not."""
        cells = ~grown(~hull_of(centres(self.leaked.seen.shown & evidence.figure.held)))
        if setting.typesetting:
            cells &= setting.typesetting.picture_mask(cells.shape) > 0
        return np.pad(cells[1:-1, 1:-1], 1)

    def _gains(self, grain: Floats) -> list[Gain]:
        """Of a grain and of her mark, in the places that have the grain."""
        return [self._residue.gain_of(one, grain != 0) for one in (grain, self._mark)]

    @cached_property
    def _residue(self) -> Residue:
        return Residue.of(self.leaked.leak, self.leaked.seen.warp, self.leaked.reference())

    @cached_property
    def _mark(self) -> Floats:
        """Her mark at its full depth, made again from the reference."""
        copy, page, installation = self.copy, self.leaked.page, self.installation
        key, engine = (
            installation.keys[copy.recipe.key_id],
            installation.engines[copy.recipe.release],
        )
        words, reference = (
            PageWords(key, copy.document, copy.recipient, page.number),
            page.references[0],
        )
        image = load_image(installation.store, reference)
        return in_band(probe_on(image, reference.canvas, partial(words.of, PROBE, 0), engine))
