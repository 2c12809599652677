"""How a scheme that favours ink shares a scan's change between its paper mark and its ink mark.

A screen passes far more of the paper mark than a trace needs, and a printer next to none of it.
So the paper mark gives way to a deep ink mark, wherever the page has the ink to carry one.
"""

from screennet.marks.ink import INK
from screennet.marks.mark import Mark
from screennet.marks.paper import PAPER

# On blank paper this is an RMS of half a level, which does not show. These are a stored format.
FAINT_PAPER = 0.625
# A deep ink mark with this mean squared change can trace its page alone. With less, the paper mark
# is deeper, up to its full depth on a blank page.
AMPLE_INK = 2.0

# By mark, and by whether the earlier and the later page favour ink. With these, what lineage
# expects of a later mark is under three quarters of the lowest in figures from training scans. The
# ink's depths differ most on rules, and between a sparse white page and a dense one.
_LEAST_RATIOS: dict[tuple[Mark, bool, bool], float] = {
    (PAPER, False, True): 0.75,
    (PAPER, True, True): 0.75,
    (INK, False, True): 0.4,
    (INK, True, False): 0.35,
    (INK, True, True): 0.5,
}


def paper_depth_beside(ink_spent: float) -> float:
    """Return the paper mark's share of its full depth."""
    return 1 - (1 - FAINT_PAPER) * min(ink_spent / AMPLE_INK, 1)


def least_depth_ratio(mark: Mark, *, earlier_favours_ink: bool, later_favours_ink: bool) -> float:
    """Return the least depth of a later copy's mark, as a share of an earlier copy's.

    Both have the same strength. Too high an answer lets lineage name innocent people.
    """
    return _LEAST_RATIOS.get((mark, earlier_favours_ink, later_favours_ink), 1)
