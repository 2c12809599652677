"""Which of a view's likely pages are matched with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screennet.index.features import Features
from screennet.index.page_index import PROBES, QUERIES, Entry, PageIndex
from screennet.runtime.threads import in_parallel
from screennet.tracing.locate.match import CHANCE_INLIERS, Match, match
from screennet.tracing.locate.strips import match_upright

# A page with under this share of the best page's inliers shares only a typeface or a letterhead.
RIVAL_INLIERS = 0.3
# A view with this many features gives a page that is in it more than this support.
MANY_FEATURES = 1000
SOME_SUPPORT = 40


def likely_pages(
    index: PageIndex, view: Features, count: int, *, is_long_shot: bool, share: float = 0
) -> list[Entry]:
    """Return a view's shortlist. In a long shot, only the first may lack support."""
    if not is_long_shot or len(view) <= MANY_FEATURES:
        return index.shortlist(view, count, share=share)
    votes = index.votes(view.by_size().only(slice(QUERIES)), PROBES)
    return index.entries(votes.entries[: np.clip(np.sum(votes.supports >= SOME_SUPPORT), 1, count)])


@dataclass(frozen=True)
class Effort:
    shortlist: int
    with_repeats: int
    """So many of the shortlist are also matched by their repeated features, which is slow."""
    patience: float
    """Matching stops after a run of pages that match only by chance: this many, over the view's
    features. The more it has, the more a page costs, and the better the index has ranked them."""
    guesses: int
    """So many matches are aligned that chance may well have given."""
    is_upright: bool = False

    def matches(self, view: Features, shortlist: Sequence[Entry]) -> list[tuple[Entry, Match]]:
        """Return those with the most inliers first."""

        def of_page(rank: int) -> list[Match]:
            page = shortlist[rank].features
            if self.is_upright:
                return match_upright(page, view)
            return match(page, view, repeats=rank < self.with_repeats)

        run, each = max(1, round(self.patience / (len(view) + 1))), list[list[Match]]()
        last = run
        while ranks := range(len(each), min(last, len(shortlist))):
            each += in_parallel(of_page, ranks)
            inliers = [max((one.inliers for one in own), default=0) for own in each]
            least = max(CHANCE_INLIERS, RIVAL_INLIERS * max(inliers))
            last = run + max((n for n, count in enumerate(inliers, 1) if count >= least), default=0)
        pairs = [(entry, one) for entry, own in zip(shortlist, each, strict=False) for one in own]
        return sorted(pairs, key=lambda pair: -pair[1].inliers)


THOROUGH = Effort(24, with_repeats=5, patience=16_000, guesses=2)
# For what most leaks do not hold: a mirror image, or a further page.
BRIEF = Effort(4, with_repeats=1, patience=8_000, guesses=1)
# A small crop of type under fringes gets few votes among many pages in one typeface.
FOR_CROPS = Effort(64, with_repeats=0, patience=64_000, guesses=4)
FOR_STRIPS = Effort(48, with_repeats=0, patience=40_000, guesses=16, is_upright=True)
