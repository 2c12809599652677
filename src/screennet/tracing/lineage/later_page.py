"""Reading a later page that the search of the leak missed, so that its copies can be named."""

from screennet.imaging.arrays import Pixels
from screennet.index.page_index import Entry
from screennet.installation.private_store import PrivateStore
from screennet.tracing.examine import Examination
from screennet.tracing.lineage.cells import grown
from screennet.tracing.lineage.later_copy import LaterEvidence
from screennet.tracing.locate.align import Alignment
from screennet.tracing.locate.known_page import place_of
from screennet.tracing.locate.sighting import FOUND, Sighting
from screennet.tracing.seen import Seen

# Of a page. That is enough of one tile, even where four of them meet.
LEAST_SHARE_READ = 0.02


def read_later_page(evidence: LaterEvidence, seen: Seen, examination: Examination) -> None:
    """Add the figure's readings to the examination, and its page if that was not found there."""
    later = evidence.figure.later
    for other in examination.seen:
        if later in other.pages and other.readings and seen.shares_a_place_with(other):
            break
    else:
        # A figure that was cut out lies among other things, which are no changes to its page.
        within = None if evidence.shows_surroundings else _inside(evidence.area)
        examination.read([_sighting(evidence, examination.store)], seen.origin, within)
        other = examination.seen[-1]
    other.readings.extend(evidence.readings)


def _inside(area: Pixels) -> Pixels:
    """Leave out the figure's rim, unless too little would be left to read."""
    inside = ~grown(grown(~area))
    return inside if inside.mean() >= LEAST_SHARE_READ else area


def _sighting(evidence: LaterEvidence, store: PrivateStore) -> Sighting:
    later, leak = evidence.figure.later, evidence.leak
    reference = later.references[0]
    entry, fit = Entry(0, reference, (later,), store), None
    if evidence.shows_surroundings:  # a small figure says too little about the far corners
        fit = place_of(leak, entry.image(), reference.canvas, later.aspect)
    if fit is None or fit.correlation < FOUND:
        fit = Alignment(evidence.warp, 0.0)
    return Sighting(entry, leak, fit, is_likeliest=evidence.points_to_later)
