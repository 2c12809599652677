"""The page index, which shortlists the references that a leak may show."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.index.codebook import Codes
from screennet.index.features import Features, load_features
from screennet.index.postings import CHECK_SHIFT, layout_of
from screennet.index.segment import Segment
from screennet.index.segment_store import SegmentStore, summary_of
from screennet.index.signatures import Signatures
from screennet.index.voting import Votes, votes_for
from screennet.installation.ledger import PageRecord, Reference
from screennet.installation.opening import Installation, Records
from screennet.installation.private_store import FETCHED_AT_ONCE, PrivateStore
from screennet.installation.references import load_image

# So many of a leak's largest features are looked up, each under so many keys.
QUERIES, PROBES = 2000, 6
# Chance gives a page less support than this. If no page has as much, an index of up to SMALL
# references is searched in full, with so many of the largest features. A strip, which is at least
# STRIP_ASPECT times as wide as it is high, gets that search in a larger index too.
CLEAR_SUPPORT = 60
SMALL, SMALL_FOR_A_STRIP, STRIP_ASPECT = 128, 2048, 5
MOST_COMPARED, LEAST_COMPARED, COMPARED_IN_ALL = 1500, 600, 50_000

# Pages are twins when this much of their features lie in the same cells of a grid.
# Unrelated full pages share about a quarter.
TWIN_OVERLAP = 0.7
# In a larger segment, only references that have some of a page's TWIN_POSTINGS are compared.
ALL_COMPARED_UP_TO = 8192
TWIN_POSTINGS, TWIN_DIFFERING_BITS = 64, 4


@dataclass(frozen=True)
class Entry:
    """One reference image, and every page that has it."""

    number: int
    reference: Reference = field(compare=False)
    pages: tuple[PageRecord, ...] = field(compare=False)
    _store: PrivateStore = field(compare=False)

    @cached_property
    def features(self) -> Features:
        return load_features(self._store, self.reference)

    def image(self) -> Pixels:
        return load_image(self._store, self.reference)


@dataclass(frozen=True)
class PlainPages:
    """The references that have too few features to be voted for."""

    numbers: Pixels
    aspects: Floats
    thumbnails: Pixels


class PageIndex:
    def __init__(
        self, records: Records, segments: Sequence[Segment], document: str | None = None
    ) -> None:
        # Only these parts are kept, so that the code which finds pages cannot reach a key.
        self._catalogue, self._store = records.ledger.catalogue, records.store
        self._document = document
        self.segments = [segment for segment in segments if len(segment.entries)]
        self._twins: dict[Entry, list[Entry]] = {}

    @classmethod
    def open(cls, installation: Installation, last_entry: int | None = None) -> "PageIndex":
        """Open the index of every page, or of those recorded by the catalogue's `last_entry`."""
        if last_entry is None:
            last_entry = installation.ledger.catalogue.last_entry()
        segment_store = SegmentStore(installation, installation.settings.cache)
        return cls(installation, segment_store.segments(last_entry, installation.recent))

    @classmethod
    def within(cls, installation: Installation, document: str, page: int | None) -> "PageIndex":
        entries = installation.ledger.catalogue.within(document, page)
        segment_store = SegmentStore(installation, installation.settings.cache)
        return cls(installation, segment_store.only(entries), document)

    def __len__(self) -> int:
        return sum(len(segment.entries) for segment in self.segments)

    def everything(self) -> list[Entry]:
        return [entry for segment in self.segments for entry in self.entries(segment.entries)]

    def shortlist(self, features: Features, count: int, *, share: float = 0) -> list[Entry]:
        """Return the references that `features` support most, the likeliest first.

        Those with less than `share` of the first one's support are left out.
        """
        if not len(features) or not len(self):
            return []
        is_strip = features.size[0] >= STRIP_ASPECT * features.size[1]
        if is_strip and len(self) <= SMALL_FOR_A_STRIP:
            votes = self._votes_in_full(features)
        else:
            votes = self.votes(features.by_size().only(slice(QUERIES)), PROBES)
            if len(self) <= SMALL and votes.supports.max(initial=0) < CLEAR_SUPPORT:
                votes = self._votes_in_full(features)
        is_close = votes.supports >= share * votes.supports.max(initial=0)
        return self.entries(votes.entries[is_close][:count])

    def votes(self, queries: Features, probes: int) -> Votes:
        return votes_for(queries, self.segments, probes)

    def twins(self, entry: Entry) -> list[Entry]:
        """Return the other references that are this one with small changes, like merged letters."""
        if entry not in self._twins:
            # The same page in another style is no twin: its grain must be read against its own.
            own = {(page.document, page.number) for page in entry.pages}
            self._twins[entry] = [
                other
                for other in self.entries(self._laid_out_like(entry))
                if other.reference.canvas == entry.reference.canvas
                and own.isdisjoint((page.document, page.number) for page in other.pages)
            ]
        return self._twins[entry]

    @cached_property
    def plain(self) -> PlainPages:
        def joined(name: str) -> Pixels:
            return np.concatenate([getattr(one, name)[one.plain] for one in self.segments])

        thumbnails = np.concatenate([segment.thumbnails for segment in self.segments])
        return PlainPages(joined("entries"), np.divide(*joined("sizes").T), thumbnails)

    def entries(self, numbers: Pixels) -> list[Entry]:
        found, entries = self._catalogue.entries(numbers.tolist()), []
        for number in filter(found.__contains__, numbers.tolist()):
            reference, pages = found[number]
            own = tuple(page for page in pages if self._document in (None, page.document))
            entries.append(Entry(number, reference, own, self._store))
        return entries

    def _votes_in_full(self, features: Features) -> Votes:
        count = np.clip(COMPARED_IN_ALL // len(self), LEAST_COMPARED, MOST_COMPARED)
        numbers, signatures = self._signatures
        votes = signatures.votes(features.largest(int(count)))
        best = np.argsort(-votes)[: np.count_nonzero(votes)]
        return Votes(numbers[best], votes[best])

    @cached_property
    def _signatures(self) -> tuple[Pixels, Signatures]:
        entries = self.everything()
        with ThreadPoolExecutor(FETCHED_AT_ONCE) as pool:
            found = pool.map(lambda one: load_features(self._store, one.reference), entries)
            signatures = Signatures(
                zip(found, (one.reference.canvas for one in entries), strict=True)
            )
        return np.array([entry.number for entry in entries], int), signatures

    def _laid_out_like(self, entry: Entry) -> Pixels:
        layout, codes, alike = layout_of(entry.features), None, []
        for segment in self.segments:
            rows = np.arange(len(segment.entries))
            if len(rows) > ALL_COMPARED_UP_TO:
                codes = codes or self._some_codes_of(entry)
                hits = segment.hits(codes, read_for_a_key=len(rows))
                rows = np.unique(hits.owners[hits.differing <= TWIN_DIFFERING_BITS])
            with segment.in_use():
                layouts = segment.layouts[rows]
            both = np.bitwise_count(layouts & layout).sum(axis=1)
            either = np.bitwise_count(layouts | layout).sum(axis=1)
            alike.append(segment.entries[rows[both > TWIN_OVERLAP * either]])
        return np.concatenate(alike)

    def _some_codes_of(self, entry: Entry) -> Codes:
        summary = summary_of(self._store, entry.reference, entry.pages)
        some = slice(None, None, 1 + len(summary.keys) // TWIN_POSTINGS)
        return Codes(summary.keys[some, None], summary.postings[some] >> CHECK_SHIFT)
