"""The page index, which shortlists the references that a leak may show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np

from screennet.imaging.arrays import Floats, Pixels
from screennet.index.features import SIGNATURE_BITS, Features, load_features
from screennet.index.segment import NOWHERE, Segment, layout_of
from screennet.index.segment_store import SegmentStore
from screennet.installation.ledger import PageRecord, Reference
from screennet.installation.opening import Installation, Records
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_image
from screennet.runtime.threads import in_parallel

QUERIES = 1500
NEIGHBOURS = 24
# A neighbour this many bits further away than another gets 1/e of its vote.
VOTE_DECAY_BITS = 3.0
# Each share of a vote is raised to this power, so a vote that is split counts for less than a whole
# one. At 2, a page with hundreds of twins would lose to pages that match by chance.
SHARING_POWER = 1.5

# Pages are twins when this much of their features lie in the same cells of a grid.
# Unrelated full pages share about a quarter.
TWIN_OVERLAP = 0.7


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


class PageIndex:
    def __init__(
        self, records: Records, segments: Sequence[Segment], document: str | None = None
    ) -> None:
        # Only these parts are kept, so that the code which finds pages cannot reach a key.
        self._catalogue, self._store = records.ledger.catalogue, records.store
        self._document = document
        self.segments = [segment for segment in segments if len(segment.entries)]
        self._numbers = np.concatenate([np.empty(0, int), *(s.entries for s in self.segments)])
        # A page with many features collects more votes by chance.
        self._chance_votes = np.sqrt(np.concatenate([[], *(s.counts for s in self.segments)]) + 100)

    @classmethod
    def open(cls, installation: Installation, last_entry: int | None = None) -> "PageIndex":
        """Open the index of every page, or of those recorded by the catalogue's `last_entry`."""
        if last_entry is None:
            last_entry = installation.ledger.catalogue.last_entry()
        segment_store = SegmentStore(installation, installation.settings.cache)
        return cls(installation, segment_store.segments(last_entry, installation.recent))

    @classmethod
    def within(cls, installation: Installation, document: str, page: int | None) -> "PageIndex":
        references = installation.ledger.catalogue.within(document, page)
        segment_store = SegmentStore(installation, installation.settings.cache)
        return cls(
            installation, [segment for _, segment in segment_store.in_memory(references)], document
        )

    def __len__(self) -> int:
        return len(self._numbers)

    def everything(self) -> list[Entry]:
        return self.entries(self._numbers)

    def twins(self, entry: Entry) -> list[Entry]:
        """Return the other references that are this one with small changes, like merged letters."""
        layout, alike = layout_of(entry.features).view(np.uint64), []
        for segment in self.segments:
            layouts = segment.layouts.view(np.uint64)
            both = np.bitwise_count(layouts & layout).sum(axis=1)
            either = np.bitwise_count(layouts | layout).sum(axis=1)
            alike.append(segment.entries[both > TWIN_OVERLAP * either])
        # The same page in another style is no twin: its grain must be read against its own.
        own = {(page.document, page.number) for page in entry.pages}
        return [
            other
            for other in self.entries(np.concatenate(alike))
            if other.reference.canvas == entry.reference.canvas
            and own.isdisjoint((page.document, page.number) for page in other.pages)
        ]

    def shortlist(self, features: Features, count: int, *, share: float = 0) -> list[Entry]:
        """Return the references that most of `features` resemble, the likeliest first.

        Those with less than `share` of the first one's votes are left out.
        """
        if not len(features) or not len(self):
            return []
        votes = self.votes(features)
        best = np.argsort(-votes)[:count]
        return self.entries(self._numbers[best[votes[best] > share * votes.max()]])

    def votes(self, features: Features) -> Floats:
        """Return each reference's votes, in the order of the segments."""
        queries = features.largest(QUERIES)

        # A neighbour's distance and its page are packed into one integer, to be sorted together.
        def nearest_in(segment: Segment, first: int) -> Pixels:
            distances, owners = segment.search(queries)
            return _first(distances.astype(np.int64) << 32 | owners + first)

        firsts = accumulate((len(segment.entries) for segment in self.segments), initial=0)
        parts = zip(self.segments, firsts, strict=False)
        nearest = _first(np.hstack(in_parallel(lambda part: nearest_in(*part), parts)))
        distances, owners = nearest >> 32, nearest & 0xFFFFFFFF
        # Each feature has one vote to share out, so a letter that is everywhere decides nothing.
        shares = np.exp((distances[:, :1] - distances) / VOTE_DECAY_BITS) * (distances < NOWHERE)
        shares /= shares.sum(axis=1, keepdims=True) + 1e-9
        certainty = np.exp(-((distances / (SIGNATURE_BITS / 6)) ** 2))
        votes = np.bincount(owners.ravel(), (shares**SHARING_POWER * certainty).ravel(), len(self))
        return np.asarray(votes / self._chance_votes)

    def entries(self, numbers: Pixels) -> list[Entry]:
        found, entries = self._catalogue.entries(numbers.tolist()), []
        for number in filter(found.__contains__, numbers.tolist()):
            reference, pages = found[number]
            own = tuple(page for page in pages if self._document in (None, page.document))
            entries.append(Entry(number, reference, own, self._store))
        return entries


def _first(neighbours: Pixels) -> Pixels:
    return np.sort(neighbours, axis=1)[:, :NEIGHBOURS]
