"""A document that is an image file, in any format."""

import re
import shutil
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from PIL import Image, UnidentifiedImageError

from screennet.documents.base import Note, Pack, Page, choose_pages, reading
from screennet.documents.images import libtiff
from screennet.documents.images.avif import AvifFile
from screennet.documents.images.bmp import BmpFile
from screennet.documents.images.gif import GifFile
from screennet.documents.images.heic import HeicFile
from screennet.documents.images.image_file import ImageFile
from screennet.documents.images.jpeg2000 import Jpeg2000File
from screennet.documents.images.jpeg_file import JpegFile
from screennet.documents.images.png import PngFile
from screennet.documents.images.tiff_file import TiffFile
from screennet.documents.images.webp import WebpFile
from screennet.errors import DocumentError

# How each format begins.
FORMATS: dict[bytes, Callable[[Path], ImageFile]] = {
    rb"\x89PNG": PngFile,
    rb"\xff\xd8\xff": JpegFile,
    rb"(II|MM)(\0[*+]|[*+]\0)": TiffFile,
    rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ": Jpeg2000File,
    rb"RIFF....WEBP": WebpFile,
    rb"....ftyp(avi[fs]|m[is]f1(....)+avi[fs])": AvifFile,
    rb"....ftyp(he[iv][cxms]|m[is]f1)": HeicFile,
    rb"GIF8[79]a": GifFile,
    rb"BM.{13}\0\0\0": BmpFile,
}
HEAD_BYTES = 48
UNSUPPORTED = (
    "unsupported format, or a damaged header: expected PDF, PNG, JPEG, TIFF, JPEG 2000, WebP, "
    "HEIC, AVIF, GIF or BMP. If it is another kind of document, convert it to PDF"
)
VEILED = "mostly transparent, so the clear parts of its copies have a faint veil to hold the mark"

# `check_size` is the limit. Pillow's own would refuse a 200-megapixel map.
Image.MAX_IMAGE_PIXELS = None
# These are about metadata: lost pixels or pages raise.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")


class ImageDocument:
    renderer = "pillow"

    def __init__(self, path: Path, only: Collection[int]) -> None:
        with reading(), libtiff.checked():
            self._file = _open(path)
        self.notes = self._file.notes
        self.numbers = choose_pages(len(self._file.indexes), only)
        self.most_pixels = self._file.most_pixels

    def pages(self) -> Iterator[Page]:
        yield from map(self._read, self.numbers)

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        if len(packed) > 1:
            self._file.join(packed, copy)
        else:
            shutil.move(packed[0], copy)

    def close(self) -> None:
        self._file.close()

    def _read(self, number: int) -> Page:
        index, is_alone = self._file.indexes[number - 1], len(self.numbers) == 1
        with reading(), libtiff.checked():
            frame, writers = self._file.read(index, is_alone=is_alone)
        if number == self.numbers[-1]:
            self.close()  # it holds the pixels once more
        if frame.is_veiled:
            self.notes.append(Note(number, VEILED))

        def packer(cell_px: float) -> Pack:
            write = writers(cell_px)
            return lambda marked, path: write(frame.showing(marked), path)

        return Page(number, frame.pixels, packer)


def _open(path: Path) -> ImageFile:
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
    for start, kind in FORMATS.items():
        if re.match(start, head, re.DOTALL):
            try:
                return kind(path)
            except UnidentifiedImageError:
                break
    raise DocumentError(UNSUPPORTED)
