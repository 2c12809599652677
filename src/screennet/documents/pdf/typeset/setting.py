"""Where each glyph of a page's text stands, as arrays in the order of painting."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from screennet.documents.pdf.glyphs import Glyphs
from screennet.documents.pdf.typeset.fonts import Font, Glyph
from screennet.documents.pdf.typeset.geometry import then
from screennet.documents.pdf.typeset.text import TextPaint
from screennet.imaging.arrays import Floats, Pixels

Points = Any
"""An array of complex numbers x + yj, in the page's points."""


@dataclass(frozen=True)
class Setting:
    glyphs: list[Glyph]
    fonts: list[Font]
    texts: list[str]
    paints: Pixels
    """The number of each one's paint, which is only good for telling paints apart."""
    lines: Pixels
    pens: Points
    origins: Points
    ems: Points
    """How far the pen goes for -1000 in a TJ."""
    acrosses: Points
    ups: Points
    """Its font's axes at its size."""
    widths: Floats
    """In `ems`, and negative in vertical writing."""
    spacings: Floats
    """The letter spacing, in `ems`."""
    is_vertical: Pixels
    is_reworded: Pixels
    """Whether an ActualText stands for it."""
    # The rest is known from MuPDF's drawing.
    corners: Points
    """(n, 4): around its ink."""
    scales: Floats
    """Its true em as a share of its font's size. A Type 3 font has units of its own."""
    has_ink: Pixels
    shows: Pixels

    @classmethod
    def of(cls, paints: Sequence[TextPaint]) -> "Setting":
        counts, lines = [len(paint.glyphs) for paint in paints], dict[object, int]()
        rows = [
            (
                *then(paint.line.matrix, paint.state.matrix),
                *(paint.style.size, paint.style.scale, paint.style.rise),
                *(paint.style.letter_spacing, paint.font.is_vertical),
                lines.setdefault(paint.line, len(lines)),
            )
            for paint in paints
        ]
        table = np.repeat(np.reshape(rows, (-1, 12)), counts, axis=0)
        x, y, start = (table[:, 0:6:2] + 1j * table[:, 1:6:2]).T
        size, scale, rise, spacing, is_vertical, line = table[:, 6:].T
        glyphs = list(chain.from_iterable(paint.glyphs for paint in paints))
        places = np.fromiter(chain.from_iterable(paint.starts for paint in paints), float)
        offsets = np.array([glyph.origin for glyph in glyphs], complex)
        pens = start + np.where(is_vertical, y, x) * places + y * rise
        origins = pens + offsets.real * np.abs(size) * x + offsets.imag * size * y
        return cls(
            glyphs=glyphs,
            fonts=[paint.font for paint in paints for _ in paint.glyphs],
            texts=[glyph.text for glyph in glyphs],
            paints=np.repeat(np.arange(len(paints)), counts),
            lines=line.astype(int),
            pens=pens,
            origins=origins,
            ems=np.where(is_vertical, y, x * scale) * size,
            acrosses=x * size * scale,
            ups=y * size,
            widths=np.array([glyph.width for glyph in glyphs], float),
            spacings=spacing / np.where(size, size, 1),
            is_vertical=is_vertical > 0,
            is_reworded=np.repeat(np.array([x.is_reworded for x in paints], bool), counts),
            corners=np.repeat(origins[:, None], 4, axis=1),
            scales=np.ones(len(glyphs)),
            has_ink=np.zeros(len(glyphs), bool),
            shows=np.zeros(len(glyphs), bool),
        )

    def __len__(self) -> int:
        return len(self.glyphs)

    def with_ink(self, drawn: Glyphs, places: Pixels, shows: Pixels) -> "Setting":
        """`places` says which of those `drawn` each glyph is, or -1."""
        has_ink = (places >= 0) & drawn.has_ink[places]
        whole = list(drawn.texts)
        for tail in np.flatnonzero(drawn.is_tail)[::-1].tolist():
            whole[tail - 1] += whole[tail]
        pairs = zip(self.texts, places.tolist(), strict=True)
        return replace(
            self,
            texts=[whole[place] if place >= 0 else own for own, place in pairs],
            corners=np.where(has_ink[:, None], drawn.corners[places], self.corners),
            scales=np.where(has_ink, drawn.sizes[places] / np.abs(self.ups).clip(1e-9), 1),
            has_ink=has_ink,
            shows=has_ink & shows[places],
        )

    def only(self, chosen: Pixels) -> "Setting":
        flags, columns = chosen.tolist(), (getattr(self, field.name) for field in fields(self))
        return Setting(
            *(list(compress(x, flags)) if isinstance(x, list) else x[chosen] for x in columns)  # type: ignore[arg-type]
        )

    @cached_property
    def boxes(self) -> Floats:
        x, y = self.corners.real, self.corners.imag
        return np.stack([x.min(axis=1), y.min(axis=1), x.max(axis=1), y.max(axis=1)], axis=1)

    @cached_property
    def sizes(self) -> Floats:
        """Each one's true em along its line, in points."""
        sizes: Floats = np.abs(self.ems) * self.scales
        return sizes

    @cached_property
    def directions(self) -> Points:
        """Of writing, each of length 1."""
        return np.where(self.is_vertical, -1, 1) * self.ems / np.abs(self.ems)

    @cached_property
    def order_on_the_page(self) -> Pixels:
        """The glyphs' places, line by line, and along each line."""
        places = self.pens * self.directions.conj()
        return np.lexsort((places.real, places.imag.round(), np.angle(self.directions).round(2)))
