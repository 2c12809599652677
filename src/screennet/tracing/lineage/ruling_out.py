"""Whether a leak shows that it came neither from a later page's copies nor from its source."""

import math
from dataclasses import dataclass

import numpy as np

from screennet.documents.renderers import RENDERERS
from screennet.imaging.arrays import Pixels
from screennet.installation.ledger import Recipe
from screennet.installation.ledger.lineage import GRID, Setting
from screennet.installation.opening import Installation
from screennet.marks.balance import least_depth_ratio
from screennet.marks.mark import Mark
from screennet.marks.probe import PROBE
from screennet.marks.schemes import favours_ink, has_even_tint, marks_of
from screennet.marks.typesetting import Typesetting
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.faint_marks import FaintMarks
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.later_copy import LaterEvidence, later_evidence
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.setting import contradicts, setting_of, typesetting_of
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


def rule_on(figure: Figure, faint: FaintMarks, own: Scores) -> Ruling:
    """`own` has the scores of the first holder's copy in this image of the leak."""
    leaked, installation, placement = faint.leaked, faint.installation, figure.placement
    if not placement:
        return Ruling(False)
    typesetting = typesetting_of(figure, placement, installation.store)
    evidence = later_evidence(figure, leaked, typesetting, installation)
    if evidence and evidence.points_to_later:
        return Ruling(False, evidence)
    marked = _MarkedParts.of(typesetting, leaked.seen.shown & figure.held)
    is_finer = _is_finer(leaked, figure, typesetting, marked)
    recipes = _recipes_of(figure, installation)
    # A PDF can hold a picture in more detail than its page was drawn with.
    if is_finer and not any(recipe.renderer in RENDERERS for recipe in recipes):
        return Ruling(True, evidence)
    setting = setting_of(figure, placement, installation.store)
    is_not_from_source = not faint.has_grain(setting) and (
        contradicts(leaked, figure, setting)
        or (all(map(_adds_no_grain, recipes)) and faint.lacks_grain(setting))
    )
    is_ruled_out = is_not_from_source and (
        is_finer or bool(evidence and _lacks_later_marks(evidence, setting, marked, faint, own))
    )
    return Ruling(is_ruled_out, evidence)


def _is_finer(
    leaked: LeakedPage, figure: Figure, typesetting: Typesetting | None, marked: "_MarkedParts"
) -> bool:
    """Say whether the leak has detail that no later copy's figure can hold."""
    scale, upright = figure.own_scale, figure.upright_scales
    if typesetting is None:
        return leaked.is_finer_than(scale, upright)
    if figure.earlier.typesetting and marked.has_any_letters:
        return False  # text keeps all its detail, at any size
    sharper = max(
        1, math.sqrt(SMALL_PICTURE_PIXELS / leaked.canvas_pixels_shown) / max(scale, 1e-6)
    )
    return leaked.is_finer_than(sharper * scale, None if upright is None else sharper * upright)


def _recipes_of(figure: Figure, installation: Installation) -> set[Recipe]:
    document = figure.later.document
    copies = installation.ledger.issued([document], purged_too=True)[document]
    return {copy.recipe for copy in copies}


def _adds_no_grain(recipe: Recipe) -> bool:
    """A style's own grain is in the later reference, but not in the later document's source."""
    return recipe.style == "none" or (recipe.style == "paper" and has_even_tint(recipe.scheme))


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
    evidence: LaterEvidence, setting: Setting, marked: _MarkedParts, faint: FaintMarks, own: Scores
) -> bool:
    """A leak that kept the earlier copy's mark would also keep a later one in the same place."""
    copy = faint.copy
    in_letters = max((z for mark, z in own.by_mark.items() if mark.moves_letters), default=0)
    earlier = favours_ink(copy.recipe.scheme, is_typeset=bool(evidence.figure.earlier.typesetting))

    def is_missing(mark: Mark, recipe: Recipe) -> bool:
        kept = max(own.by_mark.get(mark, 0), PIXELS_FOR_LETTERS * in_letters)
        later = favours_ink(recipe.scheme, is_typeset=bool(setting.typesetting))
        depth = min(1, recipe.strength / copy.recipe.strength)
        depth *= least_depth_ratio(mark, earlier_favours_ink=earlier, later_favours_ink=later)
        least = depth * mark.least_share_in_figure(evidence.figure.scale) * kept
        return marked.has(mark) and least - evidence.scores.by_mark.get(mark, np.inf) >= MISSING_BY

    def is_missing_by_trial(recipe: Recipe) -> bool:
        """Her score has a ceiling, so in a clear leak it understates what a later one would be."""
        needed = evidence.scores.by_mark.get(PROBE, np.inf) + MISSING_BY
        may_pass = marked.has(PROBE) and needed < np.inf
        return may_pass and faint.trial_score(evidence, setting, recipe) >= needed

    recipes = {later.recipe for later in evidence.scores.copies}
    return all(
        any(is_missing(mark, recipe) for mark in marks_of(recipe.scheme))
        or is_missing_by_trial(recipe)
        for recipe in recipes
        if not (setting.typesetting and recipe.flatten)  # such copies have a page of their own
    )
