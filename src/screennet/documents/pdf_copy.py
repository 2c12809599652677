"""Building a PDF copy. It starts empty, so nothing of the source is in it unless put there."""

import secrets
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pymupdf

from screennet.arrays import Pixels
from screennet.documents.base import reading
from screennet.documents.pdf_text import TextLayer

# Page images are flushed to a working file this many at a time, which keeps memory flat.
PAGES_IN_MEMORY = 16
KEPT_METADATA = ("title", "author", "subject", "keywords", "creationDate")


class Skeleton:
    """All of a copy that is the same for every recipient: everything but the page images."""

    def __init__(self, source: pymupdf.Document, password: str | None, *, keep_text: bool) -> None:
        self._source = source
        self._password = password
        self._copy = pymupdf.open()
        self._text = TextLayer(self._copy) if keep_text else None
        self._images: list[int] = []

    def add(self, original: pymupdf.Page, pixels: Pixels) -> None:
        """Add a page of the same size and rotation, with a place for an image like `pixels`."""
        copy, shown = self._copy, original.rect
        flat = shown * original.derotation_matrix
        page = copy.new_page(width=flat.width, height=flat.height)
        to_pdf = pymupdf.Matrix(1, 0, 0, -1, 0, flat.height)
        upright = pymupdf.Matrix(shown.width, 0, 0, -shown.height, 0, shown.height)
        place = " ".join(f"{term:.4f}" for term in upright * original.derotation_matrix * to_pdf)

        image, contents = copy.get_new_xref(), copy.get_new_xref()
        copy.update_object(
            image,
            f"<</Type/XObject/Subtype/Image/Width {pixels.shape[1]}/Height {pixels.shape[0]}"
            f"/BitsPerComponent 8/ColorSpace/Device{'Gray' if pixels.ndim == 2 else 'RGB'}>>",
        )
        text, fonts = self._text.write(original, pixels, to_pdf) if self._text else ("", "")
        copy.update_object(contents, "<<>>")
        copy.update_stream(contents, f"q {place} cm /Page Do Q\n{text}".encode())
        copy.xref_set_key(page.xref, "Resources", f"<</XObject<</Page {image} 0 R>>{fonts}>>")
        page.set_contents(contents)
        page.set_rotation(original.rotation)
        self._images.append(image)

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
            copy.set_toc([[level, title, max(page, -1)] for level, title, page in source.get_toc()])
            for original, page in zip(source, copy, strict=True):
                _copy_links(original, page)
            return bytes(copy.tobytes(no_new_id=True))


def _copy_links(original: pymupdf.Page, page: pymupdf.Page) -> None:
    """Copy links to the web and to other pages. Those that launch or open files are left out."""
    for link in original.get_links():
        link["from"] *= original.derotation_matrix
        if link["kind"] == pymupdf.LINK_NAMED and isinstance(link.get("page"), int):
            target = page.parent[link["page"]]
            spot = pymupdf.Point(link.get("to", (0, target.rect.height)))
            link |= {"kind": pymupdf.LINK_GOTO, "to": spot * target.transformation_matrix}
        if link["kind"] == pymupdf.LINK_URI:
            # `insert_link` pastes the address into PDF syntax unescaped.
            link["uri"] = link["uri"].replace("\\", "\\\\").replace("(", r"\(").replace(")", r"\)")
            page.insert_link(link)
        elif link["kind"] == pymupdf.LINK_GOTO and 0 <= link["page"] < page.parent.page_count:
            page.insert_link(link)
