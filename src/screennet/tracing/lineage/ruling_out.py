"""Whether a leak shows that it came neither from a later page's copies nor from its source."""

from dataclasses import dataclass

import numpy as np

from screennet.documents.renderers import RENDERERS
from screennet.imaging.arrays import Pixels
from screennet.installation.ledger import Copy, Recipe
from screennet.installation.ledger.lineage import GRID, Setting
from screennet.installation.opening import Installation
from screennet.marks.balance import least_depth_ratio
from screennet.marks.mark import Mark
from screennet.marks.schemes import favours_ink, marks_of
from screennet.marks.typesetting import Typesetting
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.later_copy import LaterEvidence, later_evidence
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.setting import contradicts, setting_of
from screennet.tracing.score import Scores

# A later mark counts as missing if it scores this far below the least that it should. The noise on
# a score is 1.
MISSING_BY = 4.5
# A later page had a mark in the figure only if it had it in this share of what the leak shows.
LEAST_SHARE_MARKED = 0.75
# A leak that keeps the places of letters keeps the marks in a picture of them at least this well.
PIXELS_FOR_LETTERS = 0.7
# On a typeset page, a picture keeps up to this many pixels, however small it is shown.
SMALL_PICTURE_PIXELS = 100_000


@dataclass(frozen=True)
class Ruling:
    is_ruled_out: bool
    evidence: LaterEvidence | None = None


def rule_on(
    figure: Figure, leaked: LeakedPage, copy: Copy, own: Scores, installation: Installation
) -> Ruling:
    """`own` has the scores of `copy` in this image of the leak."""
    if not figure.placement:
        return Ruling(False)
    setting = setting_of(figure, figure.placement, installation.store)
    evidence = later_evidence(figure, leaked, setting.typesetting, installation)
    if evidence and evidence.points_to_later:
        return Ruling(False, evidence)
    marked = _MarkedParts.of(setting.typesetting, leaked.seen.shown & figure.held)
    is_finer = figure.own_scale < leaked.least_figure_scale
    if setting.typesetting:  # its text keeps all its detail, at any size
        is_text = figure.earlier.typesetting and marked.has_any_letters
        is_finer = is_finer and not is_text and leaked.least_figure_pixels > SMALL_PICTURE_PIXELS
    if is_finer and not _is_from_pdf(figure, installation):
        return Ruling(True, evidence)
    is_from_no_copy = is_finer or bool(
        evidence and _lacks_later_marks(evidence, setting, marked, copy, own)
    )
    return Ruling(is_from_no_copy and contradicts(leaked, figure, setting), evidence)


def _is_from_pdf(figure: Figure, installation: Installation) -> bool:
    """If so, the source can hold a picture in more detail than its page was drawn with."""
    document = figure.later.document
    copies = installation.ledger.issued([document], purged_too=True)[document]
    return any(copy.recipe.renderer in RENDERERS for copy in copies)


@dataclass(frozen=True)
class _MarkedParts:
    """What the later page's copies could change in the part that a leak shows."""

    is_in_picture: bool
    is_in_letters: bool
    has_any_letters: bool

    @classmethod
    def of(cls, typesetting: Typesetting | None, shown: Pixels) -> "_MarkedParts":
        if typesetting is None:
            return cls(is_in_picture=True, is_in_letters=False, has_any_letters=False)
        boxes = typesetting.letters.boxes[typesetting.letters.boxes.any(axis=1)]
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2 / typesetting.size).T
        letters = np.histogram2d(y, x, GRID, [[0, 1], [0, 1]])[0] > 0
        in_picture, in_letters = (
            bool(np.sum(shown & cells) >= LEAST_SHARE_MARKED * shown.sum())
            for cells in (typesetting.picture_mask((GRID, GRID)) > 0, grown(grown(letters)))
        )
        return cls(in_picture, in_letters, bool(np.any(letters & shown)))

    def has(self, mark: Mark) -> bool:
        return self.is_in_letters if mark.moves_letters else self.is_in_picture


def _lacks_later_marks(
    evidence: LaterEvidence, setting: Setting, marked: _MarkedParts, copy: Copy, own: Scores
) -> bool:
    """A leak that kept the earlier copy's mark would also keep a later one in the same place."""
    in_letters = max((z for mark, z in own.by_mark.items() if mark.moves_letters), default=0)
    earlier = favours_ink(copy.recipe.scheme, is_typeset=bool(evidence.figure.earlier.typesetting))

    def is_missing(mark: Mark, recipe: Recipe) -> bool:
        kept = max(own.by_mark.get(mark, 0), PIXELS_FOR_LETTERS * in_letters)
        later = favours_ink(recipe.scheme, is_typeset=bool(setting.typesetting))
        depth = min(1, recipe.strength / copy.recipe.strength)
        depth *= least_depth_ratio(mark, earlier_favours_ink=earlier, later_favours_ink=later)
        least = depth * mark.least_share_in_figure(evidence.figure.scale) * kept
        return marked.has(mark) and least - evidence.scores.by_mark.get(mark, np.inf) >= MISSING_BY

    recipes = {later.recipe for later in evidence.scores.copies}
    return all(
        any(is_missing(mark, recipe) for mark in marks_of(recipe.scheme))
        for recipe in recipes
        if not (setting.typesetting and recipe.flatten)  # such copies have a page of their own
    )
