"""Filling an archive with entries that are made from parts of its real ones.

Each has six bands, from six real pages of one kind, so that words keep their neighbours. Some of
the keys and check bits are changed, so that no two entries have the same band. In the ledger each
borrows a real page's files, so that trying it costs as much as trying any other wrong page.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from screennet.imaging.arrays import Pixels
from screennet.index.codebook import CHECK_BITS, shipped_codebook
from screennet.index.page_index import Entry, PageIndex
from screennet.index.postings import CHECK_SHIFT, POSTINGS_PER_PAGE, Summary, places_of
from screennet.index.segment import Segment
from screennet.index.segment_store import SegmentStore, ranges_of, summary_of
from screennet.installation.ledger import schema
from screennet.installation.opening import Installation, database_of
from screennet.runtime.digests import digest

KINDS = {"prose": 0.6, "typeset": 0.3, "scan": 0.1}
BANDS, PAGES_A_DOCUMENT = 6, 20
# A changed key has one half swapped for one of the few centres that are nearest to it.
CHANGED_KEYS, NEAR_CENTRES = 0.25, 4
# One check bit in 2 to this power is flipped.
FLIP_POWER = 4


@dataclass(frozen=True)
class Donors:
    entries: list[Entry]
    summaries: list[Summary]
    keys: Pixels
    postings: Pixels
    """Both are (donors, BANDS, postings in a band)."""


def kind_of(installation: Installation, entry: Entry) -> str:
    """A page that was marked from a file, to be leaked, has none of the KINDS."""
    return installation.ledger.name_of(entry.pages[0].document).partition("-")[0]


def fill(installation: Installation, total: int) -> None:
    """Add entries up to `total`, and index them."""
    rng, catalogue = np.random.default_rng(0), installation.ledger.catalogue
    index, real = PageIndex.open(installation), catalogue.last_entry()
    donors = _donors(installation, index)
    for first, last in ranges_of(total):
        numbers = np.arange(max(first, real + 1), last + 1)
        made, lenders = _made_up(numbers, donors, rng)
        if first <= real:
            made = Segment.merged([*index.segments, made], range(first, last + 1))
        _record(installation, numbers.tolist(), lenders)
        catalogue.add_segment(first, last, installation.store.mend(made.to_bytes()))
    SegmentStore(installation, installation.settings.cache).update()


def _donors(installation: Installation, index: PageIndex) -> dict[str, Donors]:
    found = defaultdict(list)
    for entry in index.everything():
        if (kind := kind_of(installation, entry)) in KINDS:
            summary = summary_of(installation.store, entry.reference, entry.pages)
            if len(summary.keys) == POSTINGS_PER_PAGE:
                down = np.argsort(places_of(summary.postings)[0][:, 1]).reshape(BANDS, -1)
                found[kind].append((entry, summary, summary.keys[down], summary.postings[down]))
    columns = {kind: list(zip(*rows, strict=True)) for kind, rows in found.items()}
    return {
        kind: Donors(list(entries), list(summaries), np.array(keys), np.array(postings))
        for kind, (entries, summaries, keys, postings) in columns.items()
    }


def _made_up(
    numbers: Pixels, donors: dict[str, Donors], rng: np.random.Generator
) -> tuple[Segment, list[Entry]]:
    """Return the entries' segment, and the real entry whose files each borrows."""
    centres = shipped_codebook().centres
    near = np.argsort(-centres.transpose(0, 2, 1) @ centres, axis=2)[..., 1 : 1 + NEAR_CENTRES]
    summaries, lenders = {}, []
    for some in np.array_split(numbers, -(-len(numbers) // PAGES_A_DOCUMENT)):
        own = donors[rng.choice(list(KINDS), p=list(KINDS.values()))]
        chosen = rng.integers(len(own.entries), size=(len(some), BANDS))
        keys, postings = (x[chosen, range(BANDS)].ravel() for x in (own.keys, own.postings))
        changed = rng.integers(len(keys), size=round(CHANGED_KEYS * len(keys)))
        halves, half = np.array(np.divmod(keys[changed], len(near[0]))), changed % 2
        at = half, np.arange(len(changed))
        halves[at] = near[half, halves[at], rng.integers(NEAR_CENTRES, size=len(changed))]
        keys[changed] = halves[0] * len(near[0]) + halves[1]
        bits = rng.bit_generator.random_raw((FLIP_POWER // 2, len(keys)))
        flips = np.bitwise_and.reduce(bits & bits << CHECK_BITS)
        postings ^= flips >> CHECK_SHIFT << CHECK_SHIFT
        key_rows, posting_rows = (x.reshape(len(some), -1) for x in (keys, postings))
        for number, bands, own_keys, own_postings in zip(
            some.tolist(), chosen.tolist(), key_rows, posting_rows, strict=True
        ):
            # The left halves of two pages, side by side, are no page's twin.
            lender, other = own.summaries[bands[0]], own.summaries[bands[1] - 1]
            layout = np.concatenate([lender.layout[:32], other.layout[:32]])
            summaries[number] = Summary(lender.size, layout, own_keys, own_postings, None)
            lenders.append(own.entries[bands[0]])
    return Segment.of(summaries), lenders


def _record(installation: Installation, numbers: list[int], lenders: list[Entry]) -> None:
    """Enter documents with one issued copy each, as listed before anything was marked."""
    database = database_of(installation.settings)
    with database.writing() as connection:
        document, copy, publication = (
            connection.execute(sa.select(table).limit(1)).one()._asdict()
            for table in (schema.documents, schema.copies, schema.publications)
        )
        copy_id = connection.scalar(sa.select(sa.func.max(schema.copies.c.id))) or 0
        rows: dict[sa.Table, list[dict[str, object]]] = defaultdict(list)
        del publication["id"]
        for position, (number, lender) in enumerate(zip(numbers, lenders, strict=True)):
            if not (page := position % PAGES_A_DOCUMENT):
                name, copy_id = f"made-up-{number}", copy_id + 1
                sha256 = digest(name.encode())
                file = {"copy_id": copy_id, "source": name, "path": name, "sha256": sha256[::-1]}
                rows[schema.documents].append(document | {"id": sha256, "last_entry_seen": 0})
                rows[schema.copies].append(copy | {"id": copy_id, "document": sha256})
                rows[schema.publications].append(publication | file)
            reference, like = lender.reference, lender.pages[0]
            rows[schema.page_references].append(
                {"document": sha256, "page": page + 1, "rendition": sha256, "layer": 0}
                | {"width": like.width, "height": like.height, "entry": number}
                | {"tile_columns": reference.canvas.columns, "tile_rows": reference.canvas.rows}
                | {"image": reference.image, "features": reference.features}
            )
        for table, values in rows.items():
            connection.execute(table.insert(), values)
    database.close()
