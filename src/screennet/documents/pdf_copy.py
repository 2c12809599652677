"""Building a PDF copy. It starts empty, so nothing of the source is in it unless put there."""

import secrets
from pathlib import Path

import numpy as np
import pymupdf
from pymupdf import mupdf

from screennet.arrays import Pixels
from screennet.documents.pdf_layout import Layout
from screennet.documents.pdf_letters import Letters, sort_letters
from screennet.documents.pdf_navigation import Link, copy_navigation, visible_links
from screennet.documents.pdf_objects import add_object
from screennet.documents.pdf_template import Template
from screennet.documents.pdf_text import TextLayer

KEPT_METADATA = (
    *("title", "author", "subject", "keywords"),
    *("creator", "producer", "creationDate", "modDate"),
)
# The catalogue's entries that are one name or one string.
KEPT_SETTINGS = ("Lang", "PageLayout")
BOXES = ("MediaBox", "CropBox", "BleedBox", "TrimBox", "ArtBox")

# Turns an upright image back within the unit square, against the page's clockwise rotation.
_TURNS = {0: "1 0 0 1 0 0", 90: "0 1 -1 0 1 0", 180: "-1 0 0 -1 1 1", 270: "0 -1 1 0 0 1"}


class Skeleton:
    """All of a copy that is the same for every recipient: everything but the page images."""

    def __init__(self, source: pymupdf.Document, password: str | None, *, keep_text: bool) -> None:
        self._source = source
        self._password = password
        self._copy = pymupdf.open()
        self._text = TextLayer(self._copy) if keep_text else None
        self._images: list[int] = []
        self._links: dict[int, list[Link]] = {}
        self._template: Template | None = None

    def add(self, original: pymupdf.Page, layout: Layout, pixels: Pixels, rotation: int) -> None:
        """Add a page like `original`, which is unturned and renders as `pixels`.

        Its image will be stored upright, as the page shows after `rotation`.
        """
        copy, (width, height) = self._copy, original.rect.br
        page = copy.new_page(width=width, height=height)
        _copy_boxes(original, page)
        rows, columns = np.rot90(pixels, rotation // 90).shape[:2]
        image = add_object(
            copy,
            f"<</Type/XObject/Subtype/Image/Width {columns}/Height {rows}/Filter/DCTDecode"
            f"/BitsPerComponent 8/ColorSpace/Device{'Gray' if pixels.ndim == 2 else 'RGB'}>>",
        )
        links = original.get_links()
        needs_letters = self._text or links
        shown, hidden = sort_letters(original, layout, pixels) if needs_letters else Letters.none()
        text, fonts = self._text.write(shown, height) if self._text else ("", "")
        # From here on, points count from the lower left corner of the part that shows.
        origin = pymupdf.Matrix(1, 0, 0, -1, 0, height) * ~original.transformation_matrix
        start = " ".join(f"{term:.5f}" for term in origin)
        place = f"{width:.4f} 0 0 {height:.4f} 0 0 cm {_TURNS[rotation]} cm"
        page.set_contents(add_object(copy, "<<>>", f"q {start} cm q {place} /Page Do Q\n{text} Q"))
        copy.xref_set_key(page.xref, "Resources", f"<</XObject<</Page {image} 0 R>>{fonts}>>")
        page.set_rotation(rotation)
        self._images.append(image)
        self._links[original.number] = visible_links(original, links, hidden)

    def template(self) -> Template:
        """Finish it, once every page has been added."""
        source, copy = self._source, self._copy
        if not self._template:
            if self._text:
                self._text.finish()
            copy.set_metadata({name: source.metadata[name] for name in KEPT_METADATA})
            for key in KEPT_SETTINGS:
                kind, value = source.xref_get_key(source.pdf_catalog(), key)
                if kind == "string" or (kind == "name" and value[1:].isalnum()):
                    text = pymupdf.get_pdf_str(value) if kind == "string" else value
                    copy.xref_set_key(copy.pdf_catalog(), key, text)
            copy_navigation(source, copy, self._links)
            self._template = Template.of(copy, self._images)
        return self._template

    def protect(self, path: Path) -> None:
        """Encrypt a copy if its source was, with the source's restrictions."""
        source = self._source
        if not self._password and not source.metadata["encryption"]:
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
                    owner_pw=secrets.token_hex(16),
                    permissions=permissions,
                )
        except (RuntimeError, mupdf.FzErrorBase) as error:  # MuPDF's word for a full disk
            raise OSError(str(error)) from error
        locked.replace(path)

    def close(self) -> None:
        self._copy.close()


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
