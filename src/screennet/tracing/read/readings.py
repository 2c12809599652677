"""Reading soft bits from a straightened page.

Nothing in this folder is given a key. The error bound holds only because soft bits owe nothing
to any copy's words.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from screennet.installation.engine_choice import Engines
from screennet.installation.ledger import Copy, PageRecord
from screennet.installation.private_store import PrivateStore
from screennet.installation.references import load_typesetting
from screennet.marks.canvas import Canvas
from screennet.marks.mark import Mark
from screennet.marks.rectified import Rectified
from screennet.marks.schemes import marks_of
from screennet.marks.soft_bits import SoftBits, no_bits


@dataclass(frozen=True)
class Place:
    """One canvas of one page, as one release reads it. Different places have independent words."""

    document: str
    release: str
    page: int
    layer: int
    canvas: Canvas
    later_decoder: str | None = None
    """The release that read it, if that is not the one that made its copies."""


@dataclass(frozen=True)
class Reading:
    place: Place
    bits: Mapping[Mark, SoftBits]

    def bits_of(self, mark: Mark) -> SoftBits:
        """A mark that was not read, because no copy had it at the time, has no bits."""
        return self.bits.get(mark) or no_bits(mark.word_bits)


def read(
    pages: Sequence[PageRecord],
    view: Rectified,
    issued: Mapping[str, Sequence[Copy]],
    engines: Engines,
    store: PrivateStore,
) -> Iterator[Reading]:
    """Read every mark that a copy of the pages has, with the release that made that copy.

    If a later release can read that copy too, it gives a second reading.

    The pages look alike and share their soft bits, so any number of them costs one reading. Only
    the letters of typeset pages are read for each, since each page numbers its own.
    """
    done: dict[tuple[Mark, str | None, str | bytes | None], SoftBits] = {}

    def read_once(mark: Mark, release: str, page: PageRecord, own: Rectified) -> SoftBits:
        pictures = own.typesetting.pictures.tobytes() if own.typesetting else None
        where = page.typesetting if mark.moves_letters else pictures
        task = mark, release if mark.reads_with_networks else None, where
        if task not in done:
            part = own if mark.moves_letters else own.pixels_of_copy()
            done[task] = mark.read(part, engines[release]) if part else no_bits(mark.word_bits)
        return done[task]

    for page in pages:
        references = page.references
        if view.layer < len(references) and references[view.layer].canvas == view.canvas:
            own = replace(view, typesetting=load_typesetting(store, page))
            for release, marks in _marks_by_release(issued[page.document]).items():
                place = Place(page.document, release, page.number, view.layer, view.canvas)
                bits = {mark: read_once(mark, release, page, own) for mark in marks}
                yield Reading(place, bits)
                is_decoded = any(bits[mark].norm for mark in marks if mark.reads_with_networks)
                if is_decoded and (later := engines.later_decoders.of(release, page.document)):
                    bits = {mark: read_once(mark, later, page, own) for mark in marks}
                    yield Reading(replace(place, later_decoder=later), bits)


def _marks_by_release(copies: Sequence[Copy]) -> dict[str, set[Mark]]:
    marks = defaultdict[str, set[Mark]](set)
    for release, scheme in sorted({(copy.recipe.release, copy.recipe.scheme) for copy in copies}):
        marks[release].update(marks_of(scheme))
    return marks
