"""Tracing a photo of a known copy, and cutting its pages into tiles with their words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from screennet.engines.release import Release
from screennet.errors import DocumentError, UsageError
from screennet.imaging.tiles import TILE
from screennet.imaging.warps import Leak
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.opening import Installation
from screennet.installation.references import load_image, load_typesetting
from screennet.learning.captures.store import ID_LENGTH, Capture, CapturedTile, CaptureStore
from screennet.marks.paper import PAPER
from screennet.marks.words import PageWords
from screennet.runtime.digests import digest
from screennet.runtime.progress import Progress
from screennet.storage import Source
from screennet.tracing.hints import Hints
from screennet.tracing.job import Finding, Tracer
from screennet.tracing.leak_files import LeakOpener
from screennet.tracing.lineage.reading import scores_of
from screennet.tracing.read.rectify import laid_on
from screennet.tracing.score import NAMING_BOUND, STANDS_OUT
from screennet.tracing.seen import Seen

# A tile with less of it in view has too little to teach.
LEAST_IN_VIEW = 0.25
# A tile takes 1 MB in training. Only a very long page has more.
MOST_TILES = 16


@dataclass(frozen=True)
class Taken:
    photo: str
    captures: Sequence[Capture] = ()
    problem: str | None = None
    """Why it gave none."""


@dataclass(frozen=True)
class _Shown:
    """A page of a copy, at one place in one image."""

    seen: Seen
    page: PageRecord
    copy: Copy
    score: float


class CaptureTaker:
    """`issuer` made the copies. It is the captures' own installation, or else a field test's."""

    def __init__(self, issuer: Installation, captures: CaptureStore, *, is_leak: bool) -> None:
        self._issuer, self._captures, self._is_leak = issuer, captures, is_leak

    def take(
        self, photos: Sequence[Source], hints: Hints, password: str | None, progress: Progress
    ) -> Iterator[Taken]:
        findings = Tracer(self._issuer, hints, password).trace_all(photos, progress, together=False)
        opener = LeakOpener(self._issuer.settings.stall_seconds, password)
        for finding, photo in zip(findings, photos, strict=True):
            if finding.verdict.error:
                yield Taken(photo.name, problem=finding.verdict.error)
                continue
            try:
                yield Taken(photo.name, self._add(photo, finding, opener))
            except (DocumentError, UsageError) as error:
                yield Taken(photo.name, problem=str(error))

    def _add(self, photo: Source, finding: Finding, opener: LeakOpener) -> list[Capture]:
        shown, hashes, added = self._pages_shown(finding), dict[str, str](), []
        with opener.open(photo, hashes) as file:
            if hashes != finding.files:
                raise DocumentError("changed while it was being traced; add it again")
            for number, image in enumerate(file.images):
                for one in (one for one in shown if one.seen.origin == image.origin):
                    if tiles := self._tiles(one, Leak(image.pixels)):
                        capture = self._describe(one, photo, f"{hashes[photo.name]} {number}")
                        added.append(self._captures.add(capture, tiles))
        if not added:
            raise UsageError(
                "it shows too little of a scan or a picture, which are all that the networks "
                "read; add a photo of a scan"
            )
        return added

    def _pages_shown(self, finding: Finding) -> list[_Shown]:
        """Return the page that reads best at each place, since look-alikes are sighted too."""
        copies, found = {copy.document: copy for copy in self._known_copies(finding)}, []
        for seen in finding.seen:
            for page in (page for page in seen.pages if page.document in copies):
                copy = copies[page.document]
                own = [reading for reading in seen.readings if reading.place.page == page.number]
                score = scores_of([copy], own, self._issuer).best
                # A field test's page has one copy, so its words are known however poorly they read.
                if score >= STANDS_OUT or (not self._is_leak and page in seen.likeliest):
                    found.append(_Shown(seen, page, copy, score))
        kept: list[_Shown] = []
        for one in sorted(found, key=lambda one: -one.score):
            if not any(one.seen.shares_a_place_with(other.seen) for other in kept):
                kept.append(one)
        if not kept:
            raise UsageError("no page in it reads well enough by itself; add a clearer photo")
        return kept

    def _known_copies(self, finding: Finding) -> Sequence[Copy]:
        if not (finding.scores and finding.scores.copies):
            raise UsageError("no marked page was found in it; add a photo that shows more of one")
        if not self._is_leak:
            return finding.scores.copies
        named = [score.copy for score in finding.scores.within(NAMING_BOUND)]
        if not named:
            raise UsageError("it names no copy, so its words are unknown; leave it out")
        if len(named) > len({copy.document for copy in named}):
            raise UsageError(
                "it mixes copies of a document, so its words are unknown; leave it out"
            )
        return named

    def _tiles(self, shown: _Shown, leak: Leak) -> list[CapturedTile]:
        """Cut the page from its first canvas, which every photo is large enough for."""
        store, reference = self._issuer.store, shown.page.references[0]
        canvas, leak = reference.canvas, leak.mirrored if shown.seen.is_mirrored else leak
        whole = laid_on(canvas, 0, partial(load_image, store, reference), leak, shown.seen.warp)
        typesetting = load_typesetting(store, shown.page)
        view = replace(whole, typesetting=typesetting).pixels_of_copy() if whole else None
        if view is None:
            return []
        shares = view.in_view.reshape(canvas.rows, TILE, canvas.columns, TILE).mean(axis=(1, 3))
        wanted = np.flatnonzero(shares >= LEAST_IN_VIEW)[:MOST_TILES]
        words = self._words(shown).of(PAPER, 0, canvas.tiles)
        seen, unmarked = canvas.cut(view.seen), canvas.cut(view.unmarked)
        return [CapturedTile(seen[index], unmarked[index], words[index]) for index in wanted]

    def _describe(self, shown: _Shown, photo: Source, image: str) -> Capture:
        words = digest(self._words(shown).of(PAPER, 0, 1).tobytes())
        return Capture(
            id=digest(f"{image} {words}".encode())[:ID_LENGTH],
            photo=photo.name,
            is_leak=self._is_leak,
            document=shown.copy.document,
            words=words,
            encoder=Release.load(self._issuer.store, shown.copy.recipe.release).encoder,
        )

    def _words(self, shown: _Shown) -> PageWords:
        copy = shown.copy
        key = self._issuer.keys[copy.recipe.key_id]
        return PageWords(key, copy.document, copy.recipient, shown.page.number)
