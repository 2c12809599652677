"""How much a leak's features support each reference.

Among a million pages, each gets a few hits by chance. But those lie anywhere, whereas a page that
is in the leak gets hits that agree on where it lies.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.index.codebook import shipped_codebook
from screennet.index.features import Features
from screennet.index.postings import places_of
from screennet.index.segment import MOST_DIFFERING_BITS, Segment

# A hit weighs the log of its rarity. A small index cannot measure that, so it counts as having
# PRIOR_ENTRIES more, of which this many have a hit with at most 0, 1, 2... differing bits.
PRIOR_ENTRIES = 10_000
PRIOR_HITS = 0.03 * 1.9 ** np.arange(MOST_DIFFERING_BITS + 1)
# Even a hit that most pages have weighs this much, or a form with many twins would get no support.
LEAST_WEIGHT = 1.5
# So many references, those whose hits weigh most, have their heaviest hits tried for agreement.
CHECKED = 2000
HITS_CHECKED, SEEDS = 48, 16
# One hit's scale and direction predict another's place to within SLACK of their distance, and
# SLACK_PX of the page's pixels. Their own scales and directions may differ by SHAPE_SLACK.
SLACK, SLACK_PX, SHAPE_SLACK = 0.28, 12, 0.45
# A hit this far from the other counts half, since it had so much more room to agree by chance.
HALF_WEIGHT_PX = 300


@dataclass(frozen=True)
class Votes:
    """The best first."""

    entries: Pixels
    supports: Floats


def votes_for(queries: Features, segments: Sequence[Segment], probes: int) -> Votes:
    entries = np.concatenate([segment.entries for segment in segments])
    codes = shipped_codebook().codes(queries.surroundings, probes)
    found = [segment.hits(codes) for segment in segments]
    firsts = np.cumsum([0, *(len(segment.entries) for segment in segments)])
    owners = np.concatenate([hits.owners + n for hits, n in zip(found, firsts, strict=False)])
    asked, differing, postings, repeats = (
        np.concatenate([getattr(hits, name) for hits in found])
        for name in ("queries", "differing", "postings", "repeats")
    )
    weights = _weights(asked, differing, len(queries), len(entries))
    weights /= np.sqrt(repeats, dtype=np.float32)
    totals = np.bincount(owners, weights**2, len(entries))
    checked = np.flatnonzero(totals)
    if len(checked) > CHECKED:
        checked = checked[np.argpartition(-totals[checked], CHECKED)[:CHECKED]]
    row_of = np.full(len(entries), -1, np.int16)
    row_of[checked] = np.arange(len(checked))
    kept = np.flatnonzero(row_of[owners] >= 0)
    rows, asked, postings, weights = (
        row_of[owners[kept]],
        asked[kept],
        postings[kept],
        weights[kept],
    )
    table, is_hit = _heaviest(rows, weights, len(checked))
    sizes = np.concatenate([segment.sizes for segment in segments])[checked]
    heaviest = weights[table] * is_hit
    supports = _supports(queries, asked[table], postings[table], heaviest, sizes)
    # Among look-alikes every heavy hit agrees, and the one with the most hits should come first.
    supports *= np.sqrt(totals[checked] / np.sum(heaviest**2, axis=1))
    best = np.argsort(-supports, kind="stable")
    return Votes(entries[checked[best]], supports[best])


def _weights(asked: Pixels, differing: Pixels, queries: int, entries: int) -> Floats:
    """Weigh each hit by how few of the references have one as close, for the same query."""
    cells = asked * len(PRIOR_HITS) + differing
    counts = np.bincount(cells, minlength=queries * len(PRIOR_HITS)).reshape(-1, len(PRIOR_HITS))
    rarity = (entries + PRIOR_ENTRIES) / (counts.cumsum(axis=1) + PRIOR_HITS)
    return np.asarray(np.maximum(np.log(rarity), LEAST_WEIGHT).astype(np.float32).take(cells))


def _heaviest(rows: Pixels, weights: Floats, count: int) -> tuple[Pixels, Pixels]:
    """Return a table of the hits, each row's heaviest first, and which of its cells have one."""
    hits, counts = np.lexsort((-weights, rows)), np.bincount(rows, minlength=count)
    columns = np.arange(min(HITS_CHECKED, counts.max(initial=1)))
    is_hit = columns < counts[:, None]
    return hits[(np.cumsum(counts) - counts)[:, None] + columns * is_hit], is_hit


def _supports(
    queries: Features, asked: Pixels, postings: Pixels, weights: Floats, sizes: Floats
) -> Floats:
    """Return, for each row of hits, the most weight that agrees with any one of them."""
    points, shapes = (x.reshape(*postings.shape, 2) for x in places_of(postings.ravel()))
    on_page = _complex(points * sizes[:, None])
    in_leak = _complex(queries.points * queries.size)[asked]
    octaves, turns = np.moveaxis(shapes - queries.shapes[asked], -1, 0)
    changes = (2**octaves * np.exp(2j * np.pi * turns)).astype(np.complex64)
    seeds = np.s_[:, :SEEDS, None]
    offsets, shared = on_page[:, None] - on_page[seeds], (changes[:, None] + changes[seeds]) / 2
    distances = np.abs(offsets)
    misses = np.abs((in_leak[:, None] - in_leak[seeds]) * shared - offsets)
    agrees = misses < SLACK * distances + SLACK_PX
    agrees &= np.abs(changes[:, None] - changes[seeds]) < SHAPE_SLACK * np.abs(changes[seeds])
    shares = agrees * HALF_WEIGHT_PX / (HALF_WEIGHT_PX + distances)
    return np.asarray(np.einsum("psh,ph->ps", shares, weights).max(axis=1))


def _complex(points: Floats) -> Floats:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]
