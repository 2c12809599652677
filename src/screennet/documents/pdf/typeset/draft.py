"""The streams of a copy's page, made from its paints: its content, forms and pictures."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TypeGuard

from pymupdf import mupdf

from screennet.documents.pdf.objects import entry
from screennet.documents.pdf.painting import Matrix
from screennet.documents.pdf.structure.parts import Encoded, Part, pack
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.offsets import Offsets, number
from screennet.documents.pdf.typeset.paints import (
    Artwork,
    FixedPicture,
    Group,
    Paint,
    PathPaint,
    PicturePaint,
    State,
    Tag,
)
from screennet.documents.pdf.typeset.source import SourcePage, syntax_of
from screennet.documents.pdf.typeset.stamping import stamped
from screennet.documents.pdf.typeset.text import TextPaint
from screennet.documents.pdf.typeset.units import Followers
from screennet.documents.pdf.typeset.writer import Codes, Writer, clips_that_cut
from screennet.documents.stamp import Stamp
from screennet.documents.typeset import Moves
from screennet.imaging.arrays import Pixels

# A drawing of so many segments is a form of its own. It is then compressed once for all copies,
# and stored once if many pages have it, as they do a letterhead.
LONG_DRAWING = 150
# Offsets leave few long repeats, so searching harder for them gains next to nothing.
COMPRESSION = 6

_DEFAULT_SPACES = "DefaultGray", "DefaultRGB", "DefaultCMYK"


@dataclass(frozen=True)
class CopyWriter:
    """All that differs between copies of a page. It holds none of MuPDF's objects."""

    followers: Followers
    streams: Sequence[Offsets | int]
    """For each part that varies, its content or the number of its picture."""
    encoders: Sequence[Callable[[Pixels], Encoded]]
    from_pixels: Matrix = geometry.UNMOVED
    """From the upright page's pixels to the coordinates of its content, which is the first part."""

    def __call__(
        self, moves: Moves, pictures: Sequence[Pixels], path: Path, stamp: Stamp | None = None
    ) -> None:
        pack(self.encoded(moves, pictures, stamp), path)

    def encoded(
        self, moves: Moves, pictures: Sequence[Pixels], stamp: Stamp | None = None
    ) -> Iterator[Encoded]:
        steps, stretches = self.followers.following(moves)
        for place, stream in enumerate(self.streams):
            if isinstance(stream, Offsets):
                content = stream.filled(steps, stretches)
                if stamp and not place:
                    content = stamped(content, stamp, self.from_pixels)
                yield _deflated(content)
            else:
                yield self.encoders[stream](pictures[stream])


class Draft:
    def __init__(self, page: SourcePage, artwork: Artwork, codes: Codes | None = None) -> None:
        self._page, self._pictures, self._codes = page, artwork.pictures, codes or {}
        self._parts: list[tuple[Part, Offsets | int | None]] = []
        self._placed: dict[int, int] = {}
        self._in_text = _tags_within_text(artwork.paints)
        self._stream(artwork.paints, 0, b"", splits=True)

    @property
    def parts(self) -> list[Part]:
        return [part for part, _ in self._parts]

    @property
    def streams(self) -> list[Offsets | int]:
        return [stream for _, stream in self._parts if stream is not None]

    def unmoved(self, pictures: Sequence[Encoded] = ()) -> list[Encoded]:
        """Return the parts that vary, with each letter in its own place."""
        return [
            Encoded(x.filled(), b"") if isinstance(x, Offsets) else pictures[x]
            for x in self.streams
        ]

    def _stream(self, paints: Sequence[Paint], depth: int, entries: bytes, *, splits: bool) -> int:
        """Add a part. `depth` says how many of each paint's tags and groups are outside it."""
        place, writer = len(self._parts), Writer(self._page.matrix, self._codes)
        self._parts.append((Part(), None))
        for (outer, _), grouped in groupby(paints, lambda paint: _outside(paint, depth)):
            run, tags = list(grouped), [x for x in outer if isinstance(x, Tag)]
            plain, deeper = State(self._page.matrix), depth + len(outer)
            if outer and isinstance(group := outer[-1], Group):
                form = self._form(b"/Group " + group.entries)
                how = {x: getattr(group.state, x) for x in ("fill_alpha", "blend", "soft_mask")}
                state = plain._replace(stroke_alpha=group.state.fill_alpha, **how)
                writer.paint_part(self._stream(run, deeper, form, splits=splits), state, tags)
            elif splits and sum(len(x.segments) for x in run if _is_path(x)) >= LONG_DRAWING:
                writer.paint_part(
                    self._stream(run, deeper, self._form(), splits=False), plain, tags
                )
            else:
                self._write(writer, run, tags)
        offsets = writer.finish()
        is_constant = place and not len(offsets.glyphs)
        part = Part(
            entries=entries,
            resources=self._with_default_spaces(writer.resources),
            codes=dict(writer.codes),
            xobjects=writer.xobjects,
            tagged={new: old for old, new in writer.mcids.items()},
            constant=_deflated(offsets.filled()) if is_constant else None,
        )
        self._parts[place] = part, None if is_constant else offsets
        return place

    def _write(self, writer: Writer, paints: Sequence[Paint], tags: Sequence[Tag]) -> None:
        outside = len(tags)
        while outside and tags[outside - 1] in self._in_text:
            outside -= 1
        for paint in paints:
            if isinstance(paint, PicturePaint):
                part = self._picture(paint.number)
                writer.paint_part(part, paint.state, tags, clips_that_cut(paint))
            else:
                writer.paint(paint, tags[:outside], tags[outside:])

    def _form(self, entries: bytes = b"") -> bytes:
        page = [("re", (0, 0, *self._page.page.rect.br))]
        box = geometry.box_around(page, geometry.inverse(self._page.matrix))
        return b"/Subtype/Form/BBox[%b]%b" % (b" ".join(map(number, box)), entries)

    def _picture(self, picture: int) -> int:
        if picture not in self._placed:
            own, links = self._pictures[picture], {}
            if own.mask:
                links["SMask"] = len(self._parts)
                self._parts.append((Part(constant=own.mask), None))
            self._placed[picture] = len(self._parts)
            if isinstance(own, FixedPicture):
                self._parts.append((Part(links=links, constant=own.image), None))
            else:
                marked = sum(not isinstance(x, FixedPicture) for x in self._pictures[:picture])
                self._parts.append((Part(links=links), marked))
        return self._placed[picture]

    def _with_default_spaces(
        self, resources: Mapping[str, Mapping[str, bytes]]
    ) -> dict[str, Mapping[str, bytes]]:
        """A page may say how its device colours are meant, as PDF/A needs it to."""
        spaces = entry(self._page.resources, "ColorSpace")
        found = {name: entry(spaces, name) for name in _DEFAULT_SPACES}
        named = {name: syntax_of(x) for name, x in found.items() if mupdf.pdf_is_array(x)}
        named |= resources.get("ColorSpace", {})
        return {**resources, "ColorSpace": named} if named else dict(resources)


def _deflated(content: bytes) -> Encoded:
    return Encoded(zlib.compress(content, COMPRESSION))


def _is_path(paint: Paint) -> TypeGuard[PathPaint]:
    return isinstance(paint, PathPaint)


def _outside(paint: Paint, depth: int) -> tuple[tuple[Tag | Group, ...], int | None]:
    """Return its tags as far as its next group, and what parts it from other drawings in those."""
    within = paint.within[depth:]
    for place, outer in enumerate(within):
        if isinstance(outer, Group):
            return within[: place + 1], None
    return within, paint.form if isinstance(paint, PathPaint) else None


def _tags_within_text(paints: Sequence[Paint]) -> set[Tag]:
    """Return the tags that fit inside one text object, where the pen can run on across them."""
    settings: dict[Tag | Group, set[object]] = {}
    for paint in paints:
        if paint.within:
            setting = None
            if isinstance(paint, TextPaint) and not paint.groups:
                setting = paint.line.block, paint.state.matrix, *clips_that_cut(paint)
            for outer in paint.within:
                settings.setdefault(outer, set()).add(setting)
    alike = (tag for tag, found in settings.items() if len(found) == 1 and None not in found)
    return {tag for tag in alike if isinstance(tag, Tag)}
