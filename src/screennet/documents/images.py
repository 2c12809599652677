"""PNG, JPEG, TIFF, WebP and HEIC files, through Pillow."""

import io
import shutil
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pillow_heif
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from screennet.arrays import Pixels
from screennet.documents import libtiff
from screennet.documents.base import Note, Page, check_page_count, check_size, reading
from screennet.documents.frames import Frame
from screennet.documents.jpeg import sparing_the_mark
from screennet.errors import DocumentError

FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "HEIF")
SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp", ".heic", ".heif"}
)
HEIC_QUALITY = 85

# `check_size` is the limit. Pillow's own would refuse a 200-megapixel map.
Image.MAX_IMAGE_PIXELS = None
pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class ImageDocument:
    renderer = "pillow"

    def __init__(self, path: Path) -> None:
        self.notes: list[Note] = []
        with _quietly():
            self._image = _open(path)
            self._frames = self._page_frames()
        self.page_count = len(self._frames)
        check_page_count(self.page_count)

    def pages(self) -> Iterator[Page]:
        for number, index in enumerate(self._frames, 1):
            with _quietly():
                self._image.seek(index)
                page = self._read(number)
            yield page

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        if len(packed) == 1:
            shutil.copyfile(packed[0], copy)
            return
        with TiffImagePlugin.AppendingTiffWriter(copy, new=True) as tiff:
            for page in packed:
                tiff.write(page.read_bytes())
                tiff.newFrame()

    def close(self) -> None:
        self._image.close()

    def _page_frames(self) -> list[int]:
        """List the frames that are pages. A JPEG's other frames are previews and depth maps."""
        image = self._image
        if image.format == "HEIF":  # the others are a burst's, or unedited
            return [image.tell()]
        if not isinstance(image, TiffImagePlugin.TiffImageFile):
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise DocumentError("unsupported format: an animation")
            return [0]
        check_page_count(image.n_frames)
        frames = []
        for index in range(image.n_frames):
            image.seek(index)
            is_thumbnail = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
            if not is_thumbnail:
                frames.append(index)
        return frames

    def _read(self, number: int) -> Page:
        image = self._image
        check_size(number, *image.size)
        frame = Frame(image)
        self.notes += [Note(number, message) for message in frame.losses]
        options = self._save_options(frame)

        def pack(marked: Pixels, cell_px: float) -> bytes:
            chosen = dict(options)
            if "qtables" in chosen:
                chosen["qtables"] = sparing_the_mark(chosen["qtables"], cell_px)
            buffer = io.BytesIO()
            frame.with_pixels(marked).save(buffer, **chosen)
            return buffer.getvalue()

        return Page(number, frame.pixels, pack)

    def _save_options(self, frame: Frame) -> dict[str, Any]:
        """Carry over only what is listed here: other metadata can hold an unmarked thumbnail."""
        image = self._image
        options: dict[str, Any] = {"format": image.format, "icc_profile": frame.profile}
        if frame.orientation != 1:
            exif = Image.Exif()
            exif[ExifTags.Base.Orientation] = frame.orientation
            options["exif"] = exif.tobytes()
        if frame.dpi:
            options["dpi"] = frame.dpi
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            return options | {
                "format": "JPEG",
                "qtables": list(image.quantization.values()),
                "subsampling": max(JpegImagePlugin.get_sampling(image), 0),
                "optimize": True,
            }
        if image.format == "TIFF":
            differences = {ExifTags.Base.Predictor: 2}
            return options | {"compression": "tiff_adobe_deflate", "tiffinfo": differences}
        if image.format == "HEIF":  # like WebP, it smooths the mark away at its usual quality
            return options | {"quality": HEIC_QUALITY, "enc_params": {"preset": "veryfast"}}
        if image.format == "WEBP":  # lossy WebP smooths faint grain away
            return options | {"lossless": True, "method": 1, "quality": 25}
        return options | {"compress_level": 3}


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=FORMATS)
    except UnidentifiedImageError:
        raise DocumentError(
            "unsupported format, or a damaged header: expected PNG, JPEG, TIFF, WebP, HEIC or PDF"
        ) from None


@contextmanager
def _quietly() -> Iterator[None]:
    """Read a file. Pillow's warnings are about metadata: lost pixels or pages raise."""
    with reading(), libtiff.checked(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
