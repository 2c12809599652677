"""Building a PDF copy. It starts empty, so nothing of the source is in it unless put there."""

import secrets
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pymupdf

from screennet.arrays import Pixels
from screennet.documents.base import reading
from screennet.documents.pdf_letters import sort_letters
from screennet.documents.pdf_navigation import copy_navigation
from screennet.documents.pdf_objects import add_object
from screennet.documents.pdf_text import TextLayer

# Page images are flushed to a working file this many at a time, which keeps memory flat.
PAGES_IN_MEMORY = 16
KEPT_METADATA = ("title", "author", "subject", "keywords", "creationDate")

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
        self._hidden: list[list[pymupdf.Rect]] = []

    def add(self, original: pymupdf.Page, pixels: Pixels, rotation: int) -> None:
        """Add a page like `original`, which is unturned and renders as `pixels`.

        Its image will be stored upright, as the page shows after `rotation`.
        """
        copy, (width, height) = self._copy, original.rect.br
        page = copy.new_page(width=width, height=height)
        rows, columns = np.rot90(pixels, rotation // 90).shape[:2]
        image = add_object(
            copy,
            f"<</Type/XObject/Subtype/Image/Width {columns}/Height {rows}"
            f"/BitsPerComponent 8/ColorSpace/Device{'Gray' if pixels.ndim == 2 else 'RGB'}>>",
        )
        links = original.get_links()
        shown, hidden = sort_letters(original, pixels) if self._text or links else ([], [])
        text, fonts = self._text.write(shown, height) if self._text else ("", "")
        place = f"{width:.4f} 0 0 {height:.4f} 0 0 cm {_TURNS[rotation]} cm"
        page.set_contents(add_object(copy, "<<>>", f"q {place} /Page Do Q\n{text}"))
        copy.xref_set_key(page.xref, "Resources", f"<</XObject<</Page {image} 0 R>>{fonts}>>")
        page.set_rotation(rotation)
        self._images.append(image)
        # A link on hidden text would give that text away.
        self._hidden.append(
            [box for box in hidden if any(box.intersects(x["from"]) for x in links)]
        )

    def fill(self, jpegs: Sequence[Path], path: Path) -> None:
        """Write a copy with these page images."""
        working = path.with_name(f"{path.name}.working")
        working.write_bytes(self._finished)
        pending = list(zip(self._images, jpegs, strict=True))
        try:
            for start in range(0, len(pending), PAGES_IN_MEMORY):
                with pymupdf.open(working, filetype="pdf") as copy:
                    for image, jpeg in pending[start : start + PAGES_IN_MEMORY]:
                        copy.update_stream(image, jpeg.read_bytes(), compress=False)
                        copy.xref_set_key(image, "Filter", "/DCTDecode")
                    copy.save(working, incremental=True, encryption=pymupdf.PDF_ENCRYPT_KEEP)
            with pymupdf.open(working, filetype="pdf") as copy:
                copy.xref_set_key(-1, "ID", "null")
                copy.save(path, garbage=1, no_new_id=True, **self._protection())
        except (RuntimeError, pymupdf.mupdf.FzErrorBase) as error:  # MuPDF's word for a full disk
            raise OSError(str(error)) from error

    def _protection(self) -> dict[str, object]:
        if not self._password and not self._source.metadata["encryption"]:
            return {}
        return {
            "encryption": pymupdf.PDF_ENCRYPT_AES_256,
            "user_pw": self._password or "",
            "owner_pw": secrets.token_hex(16),
            "permissions": self._source.permissions,
        }

    @cached_property
    def _finished(self) -> bytes:
        source, copy = self._source, self._copy
        with reading():
            if self._text:
                self._text.finish()
            copy.set_metadata({name: source.metadata[name] for name in KEPT_METADATA})
            copy_navigation(source, copy, self._hidden)
            return bytes(copy.tobytes(no_new_id=True))
