"""Building a PDF copy. It starts empty, so nothing of the source is in it unless put there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from secrets import token_hex

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.documents.pdf.letters import Letters
from screennet.documents.pdf.navigation import Link, Navigation, copy_navigation, links_of
from screennet.documents.pdf.objects import add_object
from screennet.documents.pdf.template import Template
from screennet.documents.pdf.text import TextLayer
from screennet.documents.pdf.withheld import Secrets
from screennet.imaging.arrays import Pixels

DESCRIPTIONS = ("title", "author", "subject", "keywords")
KEPT_METADATA = (*DESCRIPTIONS, "creator", "producer", "creationDate", "modDate")
# The catalogue's entries that are one name or one string.
KEPT_SETTINGS = ("Lang", "PageLayout")
_SETTING = re.compile(r"/[A-Za-z]+|[A-Za-z]{1,3}([-_][A-Za-z0-9]{1,8})*")
BOXES = ("MediaBox", "CropBox", "BleedBox", "TrimBox", "ArtBox")

# Turns an upright image back within the unit square, against the page's clockwise rotation.
_TURNS = {0: "1 0 0 1 0 0", 90: "0 1 -1 0 1 0", 180: "-1 0 0 -1 1 1", 270: "0 -1 1 0 0 1"}


ARTIFACT = "/Artifact BMC"


@dataclass(frozen=True)
class FlatTags:
    """The operators that open a flattened page's marked contents."""

    letters: Sequence[str]
    """One for each letter. Neighbours with the same one are marked together."""
    figures: Sequence[str]
    """For those that have no letters."""


class Skeleton:
    """All of a copy that is the same for every recipient: everything but the page images."""

    def __init__(self, source: pymupdf.Document, password: str | None) -> None:
        self._source = source
        self._password = password
        self.copy = pymupdf.open()
        self._text = TextLayer(self.copy)
        self.images: list[int] = []
        self._links: dict[int, list[Link]] = {}

    def add_empty(self, original: pymupdf.Page, pixels: Pixels) -> pymupdf.Page:
        """Add a page with the boxes and links of `original`, which is unturned."""
        page = self.copy.new_page(width=original.rect.width, height=original.rect.height)
        _copy_boxes(original, page)
        self._links[original.number] = links_of(original, pixels)
        return page

    def add(
        self,
        original: pymupdf.Page,
        letters: Letters | None,
        pixels: Pixels,
        rotation: int,
        tags: FlatTags | None = None,
    ) -> None:
        """Add a page like `original`, which is unturned and renders as `pixels`.

        Its image will be stored upright, as the page shows after `rotation`.
        """
        copy, (width, height) = self.copy, original.rect.br
        page = self.add_empty(original, pixels)
        rows, columns = np.rot90(pixels, rotation // 90).shape[:2]
        image = add_object(
            copy,
            f"<</Type/XObject/Subtype/Image/Width {columns}/Height {rows}/Filter/DCTDecode"
            f"/BitsPerComponent 8/ColorSpace/Device{'Gray' if pixels.ndim == 2 else 'RGB'}>>",
        )
        text, fonts = self._text_of(letters, height, tags) if letters else ("", "")
        # From here on, points count from the lower left corner of the part that shows.
        origin = pymupdf.Matrix(1, 0, 0, -1, 0, height) * ~original.transformation_matrix
        start = " ".join(f"{term:.5f}" for term in origin)
        place = f"{width:.4f} 0 0 {height:.4f} 0 0 cm {_TURNS[rotation]} cm"
        picture = f"q {place} /Page Do Q"
        if tags:
            picture = " EMC\n".join([f"{ARTIFACT} {picture}", *tags.figures, ""])
        page.set_contents(add_object(copy, "<<>>", f"q {start} cm {picture}\n{text} Q"))
        copy.xref_set_key(page.xref, "Resources", f"<</XObject<</Page {image} 0 R>>{fonts}>>")
        page.set_rotation(rotation)
        self.images.append(image)

    def finish(self, secrets: Secrets) -> tuple[Template, list[str]]:
        """Call this once, when every page has been added. It also returns warnings."""
        withheld = self.describe(secrets).withheld
        return Template.of(self.copy, self.images), warnings_of(withheld)

    def describe(self, secrets: Secrets) -> Navigation:
        """Add what the copy has beside its pages."""
        source, copy = self._source, self.copy
        self._text.finish()
        told = [
            name for name in DESCRIPTIONS if secrets.may_be_in_description(source.metadata[name])
        ]
        copy.set_metadata({x: source.metadata[x] for x in KEPT_METADATA if x not in told})
        for key in KEPT_SETTINGS:
            kind, value = source.xref_get_key(source.pdf_catalog(), key)
            if kind in ("string", "name") and _SETTING.fullmatch(value):
                text = pymupdf.get_pdf_str(value) if kind == "string" else value
                copy.xref_set_key(copy.pdf_catalog(), key, text)
        navigation = copy_navigation(source, copy, self._links, secrets)
        if not secrets.is_excerpt:  # which is not expected to describe the whole
            navigation.withheld[:0] = [f"its {name}" for name in told]
        return navigation

    @property
    def is_protected(self) -> bool:
        return bool(self._password or self._source.metadata["encryption"])

    def protect(self, path: Path, *, is_compact: bool = False) -> None:
        """Encrypt a copy if its source was, with the source's restrictions."""
        source = self._source
        if not self.is_protected:
            return
        kind, stored = source.xref_get_key(-1, "Encrypt/P")  # the owner's password would lift them
        permissions = (int(stored) + 2**31) % 2**32 - 2**31 if kind == "int" else source.permissions
        locked = path.with_name(f"{path.name}.locked")
        try:
            with pymupdf.open(path, filetype="pdf") as copy:
                copy.save(
                    locked,
                    encryption=pymupdf.PDF_ENCRYPT_AES_256,
                    user_pw=self._password or "",
                    owner_pw=token_hex(16),
                    permissions=permissions,
                    use_objstms=is_compact,
                )
        except (RuntimeError, mupdf.FzErrorBase) as error:  # MuPDF's word for a full disk
            raise OSError(str(error)) from error
        locked.replace(path)

    def close(self) -> None:
        self.copy.close()

    def _text_of(self, letters: Letters, height: float, tags: FlatTags | None) -> tuple[str, str]:
        if not tags:
            return self._text.write(letters, height)
        marked, fonts, start = [], "", 0
        for opening, run in groupby(tags.letters):
            own = slice(start, start := start + len(list(run)))
            text, fonts = self._text.write(Letters(letters.texts[own], letters.table[own]), height)
            marked.append(f"{opening} {text} EMC")
        return "\n".join(marked), fonts


def warnings_of(withheld: Sequence[str]) -> list[str]:
    warning = f"its copies leave out what may repeat hidden words: {', '.join(withheld)}"
    return [warning] if withheld else []


def _copy_boxes(original: pymupdf.Page, page: pymupdf.Page) -> None:
    """Copy the page's boxes and unit. PyMuPDF's own properties move and clip them."""
    entries = mupdf.pdf_page_from_fz_page(original.this).obj()
    for name in BOXES:
        box = mupdf.pdf_to_rect(mupdf.pdf_dict_gets_inheritable(entries, name))
        if box.x0 < box.x1 and box.y0 < box.y1:
            corners = " ".join(f"{edge:.4f}" for edge in (box.x0, box.y0, box.x1, box.y1))
            page.parent.xref_set_key(page.xref, name, f"[{corners}]")
    if unit := mupdf.pdf_to_real(mupdf.pdf_dict_gets(entries, "UserUnit")):
        page.parent.xref_set_key(page.xref, "UserUnit", f"{unit:.6f}")
