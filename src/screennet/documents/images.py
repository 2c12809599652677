"""PNG, JPEG, TIFF, JPEG 2000, WebP and HEIC files."""

import shutil
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from screennet.documents import libtiff
from screennet.documents.base import (
    Note,
    Pack,
    Page,
    check_page_count,
    check_size,
    choose_pages,
    reading,
)
from screennet.documents.frames import Frame
from screennet.documents.jpeg2000 import Jpeg2000
from screennet.documents.metadata import Metadata
from screennet.documents.samples import bits_of, decode
from screennet.documents.tiff import TiffPage, join_tiffs
from screennet.documents.writers import Write, writers_like
from screennet.errors import DocumentError

FORMATS = ("PNG", "JPEG", "TIFF", "JPEG2000", "WEBP", "HEIF")
VEILED = "mostly transparent, so the clear parts of its copies have a faint veil to hold the mark"

# `check_size` is the limit. Pillow's own would refuse a 200-megapixel map.
Image.MAX_IMAGE_PIXELS = None
pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# These are about metadata: lost pixels or pages raise.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.\w+ImagePlugin")


class ImageDocument:
    renderer = "pillow"

    def __init__(self, path: Path, only: Collection[int]) -> None:
        self.notes: list[Note] = []
        self._path = path
        self._tiff_pages: list[TiffPage] = []
        self._profiles: dict[bytes | None, bytes | None] = {}
        self._frames: list[int] = []
        self.most_pixels = 0
        with reading(), libtiff.checked():
            self._image = _open(path)
            for number, index in enumerate(_page_frames(self._image), 1):
                check_page_count(number)
                check_size(number, *self._image.size)
                self._frames.append(index)
                self.most_pixels = max(self.most_pixels, self._image.width * self._image.height)
        self.numbers = choose_pages(len(self._frames), only)

    def pages(self) -> Iterator[Page]:
        yield from map(self._read, self.numbers)

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        if len(packed) > 1:
            join_tiffs(self._tiff_pages, packed, copy)
        else:
            shutil.move(packed[0], copy)

    def close(self) -> None:
        self._image.close()

    def _read(self, number: int) -> Page:
        with reading(), libtiff.checked():
            self._image.seek(self._frames[number - 1])
            frame, writers = self._decode()
        if number == self.numbers[-1]:
            self.close()  # it holds the pixels once more
        if frame.is_veiled:
            self.notes.append(Note(number, VEILED))

        def packer(cell_px: float) -> Pack:
            write = writers(cell_px)
            return lambda marked, path: write(frame.showing(marked), path)

        return Page(number, frame.pixels, packer)

    def _decode(self) -> tuple[Frame, Callable[[float], Write]]:
        image, path = self._image, self._path
        if image.format == "JPEG2000":
            kind = Jpeg2000(path)
            return Frame(decode(image, path, kind.bits), 1, kind.profile), lambda _: kind.write
        about = Metadata.of(image)
        stored = decode(image, path, bits_of(image, path))
        frame = Frame(stored, about.orientation, about.profile)
        if not isinstance(image, TiffImagePlugin.TiffImageFile):
            return frame, writers_like(image, path, about)
        # Thousands of pages can each have the same large profile.
        about = replace(about, profile=self._profiles.setdefault(about.profile, about.profile))
        self._tiff_pages.append(TiffPage.like(image, path, stored, about))
        return frame, self._tiff_pages[-1].writer


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        raise DocumentError(
            "unsupported format, or a damaged header: expected PDF, PNG, JPEG, TIFF, JPEG 2000, "
            "WebP or HEIC; convert it to PDF"
        ) from None


def _page_frames(image: Image.Image) -> Iterator[int]:
    """Go to each frame that is a page. A JPEG's or a HEIC's others are previews or a burst's."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        if image.format not in ("MPO", "HEIF") and getattr(image, "is_animated", False):
            raise DocumentError("unsupported format: an animation")
        yield image.tell()
        return
    for index in count():
        try:
            image.seek(index)
        except EOFError:
            return
        is_thumbnail = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
        if not is_thumbnail:
            yield index
