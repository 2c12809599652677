"""Rewriting a PDF page so that its copies keep their text, or finding that they cannot."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.layout import Layout
from screennet.documents.pdf.letters import Sight
from screennet.documents.pdf.painting import Matrix, Painting, edges_smoothed
from screennet.documents.pdf.structure.parts import NewCodes, PageParts
from screennet.documents.pdf.structure.source import UnfitError
from screennet.documents.pdf.typeset import geometry
from screennet.documents.pdf.typeset.check import differences
from screennet.documents.pdf.typeset.draft import CopyWriter, Draft
from screennet.documents.pdf.typeset.fonts import Fonts
from screennet.documents.pdf.typeset.interpreter import Interpreter
from screennet.documents.pdf.typeset.offsets import Offsets
from screennet.documents.pdf.typeset.paints import (
    Artwork,
    Content,
    MustFlattenError,
    Paint,
    PicturePaint,
    StoredPicture,
    Tag,
)
from screennet.documents.pdf.typeset.pictures.grid import square
from screennet.documents.pdf.typeset.pictures.plan import plan_artwork
from screennet.documents.pdf.typeset.readable import are_readable
from screennet.documents.pdf.typeset.shown import Shown
from screennet.documents.pdf.typeset.slivers import with_slivers
from screennet.documents.pdf.typeset.source import SourcePage
from screennet.documents.pdf.typeset.text import CLIP_ONLY, TextPaint
from screennet.documents.pdf.typeset.units import LEAST_SHIFT, Followers, Units
from screennet.documents.pdf.typeset.writer import Codes
from screennet.documents.typeset import LEAST_LETTERS, Letters, Moves, Typeset
from screennet.errors import DocumentError
from screennet.imaging.arrays import Pixels

# A scan with fewer letters on top has only a stamp or a footer, and is not a typeset page.
LETTERS_ON_A_BACKGROUND = 400
# A page with few letters stays text only if pictures, which take the other marks, cover this much.
LEAST_PICTURE_SHARE = 0.2
# What the offsets may add to a page, in bytes. A page of fewer units than the second never does.
MOST_GROWTH, FEW_UNITS = 4000, 2000
# In points. A larger Type 3 glyph that holds an image is a picture, which would go unmarked.
LARGEST_IMAGE_GLYPH = 100


@dataclass(frozen=True)
class Drawn:
    """An unturned page of the source, as it has been drawn and judged."""

    page: pymupdf.Page
    layout: Layout
    pixels: Pixels | None
    """As MuPDF draws it, if that is at hand."""
    sight: Sight | None
    rotation: int
    fonts: Fonts


def rewrite(
    drawn: Drawn, fields: Collection[int], least_letters: int, new_codes: NewCodes
) -> tuple[Typeset, PageParts]:
    """`fields` are the widgets that stay fillable. This raises `MustFlattenError`."""
    try:
        return _rewritten(drawn, fields, least_letters, new_codes)
    except UnfitError as error:
        raise MustFlattenError(str(error)) from error
    except (mupdf.FzErrorBase, DocumentError, ArithmeticError) as error:
        # MuPDF draws on past a font that it cannot load, or a matrix that cannot be undone.
        raise MustFlattenError(f"it is irregular: {error}") from error


def _rewritten(
    drawn: Drawn, fields: Collection[int], least_letters: int, new_codes: NewCodes
) -> tuple[Typeset, PageParts]:
    sight, layout = _sight_of_type(drawn), drawn.layout
    with closing(SourcePage(drawn.page)) as source:
        interpreter = Interpreter(source, drawn.fonts)
        widgets = _follow(source, interpreter, fields)
        shown = Shown.of(interpreter.paints, sight, layout.size)
        _check_text(shown)
        units, to_pixels = Units(shown.setting), _to_pixels(drawn)

        def painting_of(paints: Sequence[Paint], widgets: Sequence[Any] = ()) -> Painting:
            draft = Draft(source, Artwork(paints))
            return source.painting_of(draft.parts, draft.unmoved(), widgets)

        before = layout.painting.draw(layout.size) if drawn.pixels is None else drawn.pixels
        boxes = units.boxes
        boxes = boxes[are_readable(boxes, units.sizes, tuple(drawn.page.rect), before)]
        artwork = plan_artwork(Content(shown.paints, boxes, to_pixels, painting_of), layout)
        if len(boxes) < least_letters and artwork.picture_share < LEAST_PICTURE_SHARE:
            raise MustFlattenError("it has too few letters to be traced from a printout")
        _check_can_be_traced(drawn, len(boxes), artwork)
        if shown.lacks_letters:  # compared with the source's own pictures, and so strictly
            after = painting_of(shown.paints, widgets).draw(layout.size)
            artwork = with_slivers(artwork, layout, before, after, shown.deleted_boxes)
        draft = Draft(source, artwork)
        stored = [x for x in artwork.pictures if isinstance(x, StoredPicture)]
        unmoved = draft.unmoved([x.encode(x.picture.pixels) for x in stored])
        _check_look(layout, before, source.painting_of(draft.parts, unmoved, widgets), artwork)
        used = (
            x for part in draft.parts for kind in part.resources.values() for x in kind.values()
        )
        if any(map(source.has_added, used)):
            raise MustFlattenError("it has an image or a pattern that cannot be copied")

        if codes := _renumbered(artwork, new_codes):
            draft = Draft(source, artwork, codes)
        letters, followers = _within_growth(units, draft, to_pixels)
        from_pixels = geometry.inverse(geometry.then(source.matrix, to_pixels))
        write = CopyWriter(followers, draft.streams, [x.encode for x in stored], from_pixels)
        emptied = interpreter.emptied | shown.emptied
        partly_hidden = {x.mcid for x in emptied if isinstance(x, Tag) and x.mcid is not None}
        parts = PageParts(parts=draft.parts, fields=fields, partly_hidden=partly_hidden)
        return Typeset(letters, [x.picture for x in stored], write), parts


def _renumbered(artwork: Artwork, new_codes: NewCodes) -> Codes:
    shown: dict[bytes, dict[bytes, None]] = defaultdict(dict)
    for paint in artwork.paints:
        if isinstance(paint, TextPaint):
            shown[paint.font.resource.source] |= dict.fromkeys(x.code for x in paint.glyphs)
    return {font: new for font, codes in shown.items() if (new := new_codes(font, codes))}


def _sight_of_type(drawn: Drawn) -> Sight:
    sight = drawn.sight
    if not sight or not sight.shows.any():
        raise MustFlattenError("it shows no text")
    is_stamped = sight.shows.sum() < LETTERS_ON_A_BACKGROUND
    if drawn.layout.is_scan and (is_stamped or sight.is_recognised.any()):
        raise MustFlattenError("it is a scan")
    return sight


def _follow(source: SourcePage, interpreter: Interpreter, fields: Collection[int]) -> list[Any]:
    """Follow the content and the annotations, and return the widgets that are left to viewers."""
    interpreter.follow_page()
    widgets = []
    for annotation in source.annotations():
        if mupdf.pdf_to_num(mupdf.pdf_annot_obj(annotation)) in fields:
            widgets.append(annotation)
        else:
            interpreter.follow_annotation(annotation)
    return widgets


def _check_text(shown: Shown) -> None:
    """Refuse text that would bring along content which has not been judged."""
    if not shown.setting.shows.any():
        raise MustFlattenError("its only text is in fields or patterns")
    texts = [paint for paint in shown.paints if isinstance(paint, TextPaint)]
    for paint in texts:
        state = paint.state
        if paint.style.mode == CLIP_ONLY:
            raise MustFlattenError("its text is a clip")
        if state.soft_mask or any(group.state.soft_mask for group in paint.groups):
            raise MustFlattenError("its text has a soft mask")
        if (paint.fills and state.fill.is_tiled) or (paint.strokes and state.stroke.is_tiled):
            raise MustFlattenError("its text is filled with a pattern")
    boxes = shown.setting.boxes
    is_large = (boxes[:, 2:] - boxes[:, :2]).min(axis=1, initial=np.inf) > LARGEST_IMAGE_GLYPH
    large = {shown.setting.fonts[place] for place in np.flatnonzero(is_large)}
    for font in {paint.font for paint in texts if paint.font.is_type_3}:
        if font.draws_with("Tf") or (font in large and font.draws_with("Do", "BI")):
            raise MustFlattenError("its Type 3 glyphs hold text or pictures")
        if not font.has_resources and font.draws_with("Do", "gs", "sh", "cs", "CS"):
            raise MustFlattenError("its Type 3 glyphs use the page's resources")


def _to_pixels(drawn: Drawn) -> Matrix:
    (width, height), (right, bottom) = drawn.layout.size, drawn.page.rect.br
    turns = {
        90: (0, 1, -1, 0, height, 0),
        180: (-1, 0, 0, -1, width, height),
        270: (0, -1, 1, 0, 0, width),
    }
    scaling = width / right, 0, 0, height / bottom, 0, 0
    return geometry.then(scaling, turns.get(drawn.rotation, geometry.UNMOVED))


def _check_can_be_traced(drawn: Drawn, letters: int, artwork: Artwork) -> None:
    covered = sum(
        abs(pymupdf.Rect(paint.box))
        for paint in artwork.paints
        if isinstance(paint, PicturePaint)
        and isinstance(artwork.pictures[paint.number], StoredPicture)
    )
    if letters < LEAST_LETTERS and covered < LEAST_PICTURE_SHARE * abs(drawn.page.rect):
        raise MustFlattenError("it has too few letters that can move and be read")


def _check_look(layout: Layout, source: Pixels, painting: Painting, artwork: Artwork) -> None:
    pictures = (paint for paint in artwork.paints if isinstance(paint, PicturePaint))
    areas = [layout.area_of(geometry.grown(paint.box, 1)) for paint in pictures]
    if not (differs := differences(source, painting.draw(layout.size), areas)).any():
        return
    with edges_smoothed(False):  # a seam that is gone is no loss
        sharply = differences(layout.painting.draw(layout.size), painting.draw(layout.size), areas)
    if cv2.dilate(sharply.view(np.uint8), square(3))[differs].any():
        raise MustFlattenError("it would look different")


def _within_growth(units: Units, draft: Draft, to_pixels: Matrix) -> tuple[Letters, Followers]:
    """Join letters on a page so dense that their offsets would take too many bytes."""
    streams = [stream for stream in draft.streams if isinstance(stream, Offsets)]
    letters, followers = units.described(to_pixels)

    def size(share: float) -> int:
        signs = np.random.default_rng(0).choice([-1, 1], len(units))
        writer = CopyWriter(followers, streams, ())
        return sum(len(x.data) for x in writer.encoded(Moves(signs * share * LEAST_SHIFT), ()))

    if len(units) > FEW_UNITS:
        unmoved, count = size(0), len(units) + 1
        while FEW_UNITS < len(units) < count and (growth := size(1) - unmoved) > MOST_GROWTH:
            count = len(units)
            units.thin(0.9 * MOST_GROWTH / growth)
            letters, followers = units.described(to_pixels)
    return letters, followers
