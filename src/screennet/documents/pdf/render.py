"""Drawing an unturned PDF page, with Poppler."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pymupdf

from screennet.documents.pdf.damage import open_pdf
from screennet.errors import DocumentError
from screennet.imaging.arrays import Pixels

POPPLER_SECONDS = 600
# Poppler leaves such text out, and goes on.
_NO_FONT = re.compile(r"Missing language pack.*|Couldn't (find|create) a font.*")


@dataclass(frozen=True)
class Poppler:
    path: Path

    @classmethod
    @contextmanager
    def of(cls, path: Path, password: str | None) -> Iterator["Poppler"]:
        """Give Poppler a file that is unlocked, unturned and tidy.

        It takes a password only on its command line, and its versions scale a turned page unalike.
        """
        with tempfile.TemporaryDirectory(prefix="screennet-") as scratch:
            with open_pdf(path) as source:
                if password:
                    source.authenticate(password)
                for page in source:
                    if page.rotation:
                        page.set_rotation(0)
                if password or source.is_dirty or not source.name:
                    path = Path(scratch) / "plain.pdf"
                    source.save(path, encryption=pymupdf.PDF_ENCRYPT_NONE)
            yield cls(path.absolute())

    def draw(self, number: int, size: tuple[int, int]) -> Pixels:
        from pdf2image import convert_from_path
        from pdf2image.exceptions import PDFSyntaxError

        def convert(*, strict: bool) -> Pixels:
            [image] = convert_from_path(
                self.path,
                first_page=number,
                last_page=number,
                size=size,
                use_cropbox=True,
                strict=strict,
                timeout=POPPLER_SECONDS,
            )
            return np.asarray(image)

        try:
            drawn = convert(strict=True)
        except PDFSyntaxError as error:
            if lost := _NO_FONT.search(str(error)):
                raise DocumentError(
                    f"Poppler cannot draw page {number}'s text ({lost[0]}); install poppler-data"
                ) from None
            drawn = convert(strict=False)
        return cv2.resize(drawn, size, interpolation=cv2.INTER_NEAREST)
