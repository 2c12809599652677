"""Noting how a later page differs from the earlier one on it, and looking for that in a leak.

A figure that is cut from the later document's unmarked source has no later mark either. So a
missing mark clears the first holder only if the leak also shows something that the later page
could not have given.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.imaging.pixels import resize
from screennet.imaging.warps import Leak, Warp
from screennet.installation.ledger.lineage import GRID, Placement, Setting
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_grey, load_typesetting
from screennet.marks.typesetting import Typesetting
from screennet.tracing.lineage.added_ink import added_ink, lacks_added_ink
from screennet.tracing.lineage.border import Border
from screennet.tracing.lineage.cells import grown, hull_of
from screennet.tracing.lineage.figure import Figure
from screennet.tracing.lineage.grain import LEAST_FIGURE_SCALE, Residue, grain_of
from screennet.tracing.lineage.leaked_page import LeakedPage
from screennet.tracing.lineage.placing import WHOLE_BUT_FOR, flattened, warp_of

# A leak goes beyond an excerpt if this share of what it shows, and this many cells, lie outside.
LEAST_SHARE_BEYOND, LEAST_CELLS_BEYOND = 0.1, 12
# A cell's fine detail, as a share of the paper's brightness: over the first it has ink, and under
# the second it is bare.
INKED, BARE = 0.05, 0.02
PIXELS_A_CELL = 10
# Two places are one background if their brightness differs by less than this share of the paper's.
SAME_TONE = 0.12
# Of the later page's inked cells, those nearest to the figure are looked for, since the figure says
# little about where far ones lie. The leak must lack this many, and three for each that it has.
NEAREST_CELLS, LEAST_CELLS_LACKING, LACKING_FOR_EACH_SHOWN = 40, 8, 3

_NO_CELLS = np.zeros((GRID, GRID), bool)
# Most pages are bare paper around a figure.
_UNKNOWN = Setting(_NO_CELLS, _NO_CELLS, border_tone=1)


def setting_of(figure: Figure, placement: Placement, store: PrivateStore) -> Setting:
    if figure.is_purged:
        return placement.setting or _UNKNOWN
    earlier = load_grey(store, figure.earlier.references[0])
    image = load_grey(store, figure.later.references[-1])
    later, warp = figure.facing_later(Leak(image)), warp_of(placement)
    area = grown(hull_of(figure.on_later(~_NO_CELLS)))
    inked = (_Cells.of(image).detail > INKED * np.percentile(image[::8, ::8], 90)) & ~area
    added = added_ink(later, warp, earlier) & figure.held
    residue = Residue.of(later, warp, earlier)
    may_show_grain = placement.is_exact and figure.scale >= LEAST_FIGURE_SCALE
    return Setting(
        added,
        inked,
        Border.of(later, warp, earlier).tone,
        typesetting_of(figure, placement, store),
        residue.contrast,
        grain_of(residue, earlier, figure.held & ~grown(added)) if may_show_grain else None,
    )


def typesetting_of(figure: Figure, placement: Placement, store: PrivateStore) -> Typesetting | None:
    """Return that part of the setting alone, which is quick."""
    if figure.is_purged:
        return (placement.setting or _UNKNOWN).typesetting
    typesetting = load_typesetting(store, figure.later)
    return typesetting and _on_earlier_page(typesetting, figure, placement)


def contradicts(leaked: LeakedPage, figure: Figure, setting: Setting) -> bool:
    """Say whether the leak shows something where the later page has something else."""
    leak, warp, page = leaked.leak, leaked.seen.warp, leaked.reference()
    lacks_additions = lacks_added_ink(leak, warp, page, setting.added)
    # An excerpt's edge is not known well, so what lies around it can pass for ink added to it.
    is_whole_page = figure.held.mean() > 1 - WHOLE_BUT_FOR
    if lacks_additions is False or (lacks_additions and is_whole_page):
        return lacks_additions
    shown = leaked.seen.shown
    beyond = np.sum(shown & figure.beyond)
    if beyond >= max(LEAST_CELLS_BEYOND, LEAST_SHARE_BEYOND * shown.sum()):
        return True
    border = Border.of(leak, warp, page)
    if not border.is_seen:
        return False
    if setting.border_tone is None:
        # With nothing around it and nothing added, the later page is her copy itself.
        return not setting.added.any()
    return border.is_darker_than(setting.border_tone) or _lacks_ink(leaked, figure, setting, border)


@dataclass(frozen=True)
class _Cells:
    """(GRID, GRID) measures of an image, in levels."""

    brightness: Floats
    detail: Floats

    @classmethod
    def of(cls, grey: Pixels) -> "_Cells":
        image = resize(grey, (GRID * PIXELS_A_CELL,) * 2).astype(np.float32)
        detail = cv2.GaussianBlur(image, (0, 0), 0.7) - cv2.GaussianBlur(image, (0, 0), 3)
        return cls(resize(image, (GRID, GRID)), np.sqrt(resize(detail**2, (GRID, GRID))))


def _lacks_ink(leaked: LeakedPage, figure: Figure, setting: Setting, border: Border) -> bool:
    """Say whether what lies around her page goes on, bare, where the later page has ink."""
    warp = figure.warp_from_later(leaked.seen.warp, leaked.seen.shown)
    if warp is None or border.tone is None:
        return False
    size, leak = (GRID * PIXELS_A_CELL,) * 2, figure.facing_later(leaked.leak)
    image, in_view = leak.rectify(Warp(warp.homography), size, colour=False)
    cells = _Cells.of(image)
    is_background = np.abs(cells.brightness / border.paper - border.tone) < SAME_TONE
    lacking = is_background & (cells.detail < BARE * border.paper)
    shown = cells.detail > INKED * border.paper / 2
    judged = setting.inked & (resize(in_view * 255, (GRID, GRID)) == 255) & (lacking | shown)
    elsewhere = ~hull_of(figure.on_later(figure.held))
    distances = cv2.distanceTransform(elsewhere.astype(np.uint8), cv2.DIST_L2, 3)
    nearest = lacking[judged][np.argsort(distances[judged])[:NEAREST_CELLS]]
    return bool(nearest.sum() >= max(LEAST_CELLS_LACKING, LACKING_FOR_EACH_SHOWN * sum(~nearest)))


def _on_earlier_page(later: Typesetting, figure: Figure, placement: Placement) -> Typesetting:
    """Move a later page's pictures and letters to where they lie on the earlier page.

    The letters outside the figure are blanked, but keep their places in the order of the bits.
    """
    size = figure.earlier.width, figure.earlier.height
    back = np.linalg.pinv(flattened(warp_of(placement), figure.held))

    def on_earlier(points: Floats) -> Floats:
        units = np.divide(points, later.size, dtype=float)
        if placement.is_mirrored:
            units[..., 0] = 1 - units[..., 0]
        found = np.dstack([units, np.ones(units.shape[:2])]) @ back.T
        return np.asarray(found[..., :2] / found[..., 2:] * size)

    letters = later.letters
    corners = on_earlier(letters.boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])
    boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
    ems = on_earlier((letters.boxes[:, :2] + letters.ems)[:, None])[:, 0] - corners[:, 0]
    cells = np.floor(corners.mean(axis=1) / size * GRID).astype(int)
    columns, rows = np.clip(cells + 1, 0, GRID + 1).T
    is_inside = np.pad(figure.held, 1)[rows, columns, None]
    letters = replace(letters, boxes=boxes * is_inside, ems=np.where(is_inside, ems, 1))
    return Typesetting(size, letters, on_earlier(later.pictures))
