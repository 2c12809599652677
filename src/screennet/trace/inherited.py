"""Marks that a leak has only because a copy was marked again, as part of a later document.

Marking refuses the copies that it recognises. Should one slip by, as a small figure may, the later
document's reference holds the earlier mark, and that mark says nothing of who leaked.
"""

from itertools import product

import cv2
import numpy as np

from screennet.ledger import Copy
from screennet.references import load_image
from screennet.trace.align import align
from screennet.trace.examine import Examination, Seen
from screennet.trace.rectify import Leak
from screennet.trace.score import NAMING_BOUND, STANDS_OUT, Scores
from screennet.trace.sighting import Sighting

# Only one copy is tried on the reference, and to leave it out wrongly harms nobody.
IN_THE_REFERENCE = 4.5
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])


def inherited(examination: Examination, scores: Scores) -> dict[Copy, str]:
    """Return each copy that would be named for such a mark, and the document that holds it."""
    found = {}
    others = {copy.document: copy for copy in scores.reaching(STANDS_OUT)}
    for score, later in product(scores.within(NAMING_BOUND), others.values()):
        copy = score.copy
        if later.document == copy.document or later.id < copy.id:
            continue
        own, theirs = (
            [seen for seen in examination.seen if any(p.document == d for p in seen.pages)]
            for d in (copy.document, later.document)
        )
        pairs = [(a, b) for a, b in product(own, theirs) if a.shares_a_place_with(b)]
        if any(_holds(examination, a, b, copy, later.document) for a, b in _best_of_each(pairs)):
            found[copy] = later.document
    return found


def _best_of_each(pairs: list[tuple[Seen, Seen]]) -> list[tuple[Seen, Seen]]:
    """Keep the first pair for each image. Sightings come the best first."""
    return list({a.origin: (a, b) for a, b in reversed(pairs)}.values())


def _holds(examination: Examination, own: Seen, later: Seen, copy: Copy, document: str) -> bool:
    """Read the later page's reference as a leak. The leak itself says how the two pages lie."""
    page = next(page for page in later.pages if page.document == document)
    image = load_image(examination.installation.store, page.references[-1])
    homography = np.linalg.pinv(later.homography) @ own.homography
    if own.is_mirrored != later.is_mirrored:
        homography = _MIRROR @ np.linalg.pinv(later.homography) @ _MIRROR @ own.homography
        image = cv2.flip(image, 1)
    leak = Leak(image)
    if not (fit := align(leak, own.entry.image(), homography)):
        return False
    trial = Examination(examination.installation, examination.index)
    trial.read([Sighting(own.entry, leak, fit, twins=tuple(own.pages[len(own.entry.pages) :]))], "")
    return copy in trial.scores().reaching(IN_THE_REFERENCE)
