"""Reading TIFF files: which of their images are pages, and the samples of each."""

import mmap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, cast

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from screennet.documents.blame import damaged, parsing
from screennet.documents.images import previews
from screennet.documents.images.decoding import check_mode, decode_8_bit
from screennet.documents.images.frames import Frame, Samples
from screennet.documents.images.image_file import ImageFile, Size, Writers
from screennet.documents.images.metadata import Metadata, is_prose
from screennet.documents.images.tiff import TiffPage, join_tiffs
from screennet.errors import DocumentError
from screennet.imaging.arrays import Pixels

_Tag = ExifTags.Base
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _PLANES_APART, _PREMULTIPLIED, _OLD_JPEG = 0, 1, 2, 1, 6
# GeoTIFF's scale, tie points, transformation and keys. They say what ground a map shows, not where
# anyone stood, and they hold for a copy since that has the same grid of pixels.
_MAP_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)


class TiffFile(ImageFile):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._image = cast(TiffImagePlugin.TiffImageFile, Image.open(path, formats=["TIFF"]))
        # Given a name, Pillow maps an uncompressed file, and scrambles a page that is on its side.
        self._image.filename = ""
        self._pages: list[TiffPage] = []
        self._profiles: dict[bytes | None, bytes | None] = {}
        self._sizes: dict[int, Size] = {}
        self.check_limits(self._scan())
        indexes, sizes = list(self._sizes), list(self._sizes.values())
        places = previews.previews_among(sizes, lambda n: self._frame(indexes[n])[0].pixels)
        left_out = [indexes[place] for place in places]
        self.indexes = sorted(set(indexes) - set(left_out))
        self.notes += previews.note_on(left_out)

    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        frame, stored, about = self._frame(index)
        # Thousands of pages can each have the same large profile.
        profile = self._profiles.setdefault(about.profile, about.profile)
        about = replace(about, profile=profile, tags={**about.tags, **dict(self._georeference())})
        self._pages.append(TiffPage.like(self._image, self._path, stored, about))
        return frame, self._pages[-1].writer

    def upright_size(self, index: int) -> Size:
        return self._sizes[index]  # Pillow has allowed for the orientation

    def join(self, packed: Sequence[Path], copy: Path) -> None:
        join_tiffs(self._pages, packed, copy)

    def close(self) -> None:
        self._image.close()

    def _scan(self) -> Iterator[Size]:
        """Go through the images that do not call themselves thumbnails."""
        for index in count():
            try:
                self._image.seek(index)
            except EOFError:
                return
            tags = self._image.tag_v2
            if _Tag.SubIFDs in tags:
                self._check_nested(index)
            with parsing():
                is_thumbnail = tags.get(_Tag.NewSubfileType, 0) & 1
            if not is_thumbnail:
                self._sizes[index] = self._image.size
                yield self._image.size

    def _check_nested(self, index: int) -> None:
        """Below an image are usually its smaller levels. Pillow would pass over anything else."""
        import tifffile  # slow to import, and seldom needed

        with tifffile.TiffFile(self._path) as file:
            parent = file.pages[index].aspage()
            for nested in (page.aspage() for page in parent.pages or ()):
                is_level = nested.is_reduced or nested.imagewidth < parent.imagewidth
                if not is_level and not nested.is_mask:
                    raise DocumentError(
                        "unsupported format: a TIFF with one image nested in another, as a "
                        "camera's raw file has; save it as a plain TIFF"
                    )

    def _georeference(self) -> Iterator[tuple[int, Any]]:
        for tag in filter(self._image.tag_v2.__contains__, _MAP_TAGS):
            value = self._image.tag_v2[tag]
            if isinstance(value, tuple | float) or (isinstance(value, str) and is_prose(value)):
                yield tag, value

    def _frame(self, index: int) -> tuple[Frame, Samples, Metadata]:
        image = self._image
        image.seek(index)
        about, tags = Metadata.of(image), image.tag_v2
        with parsing():
            bits = int(max(tags.get(_Tag.BitsPerSample, (1,))))
        check_mode(image, bits)
        is_grey = tags.get(_Tag.PhotometricInterpretation) in (_WHITE_IS_ZERO, _BLACK_IS_ZERO)
        # Pillow takes every old-style JPEG for colour.
        if tags.get(_Tag.Compression) == _OLD_JPEG and is_grey and _has_one_sample(image):
            self._check_strips()
            stored = Samples.of(self._by_libtiff(0))
        elif bits > 8:
            stored = Samples.of(self._by_libtiff(16 - bits), is_cmyk=image.mode == "CMYK")
        else:
            stored = decode_8_bit(image)
        return Frame(stored, about.orientation, about.profile), stored, about

    @parsing()
    def _check_strips(self) -> None:
        """libtiff makes up the part of an old-style JPEG that is missing."""
        tags = self._image.tag_v2
        strips = zip(
            *(tags.get(t, ()) for t in (_Tag.StripOffsets, _Tag.StripByteCounts)), strict=True
        )
        if any(start + length > self._path.stat().st_size for start, length in strips):
            raise damaged("damaged or truncated: the file stops before its picture does")

    def _by_libtiff(self, shift: int) -> Pixels:
        image, tags = self._image, self._image.tag_v2
        with (
            self._path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            values: Pixels = imagecodecs.tiff_decode(content, image.tell()) << shift
        if values.ndim == 2:
            return ~values if tags.get(_Tag.PhotometricInterpretation) == _WHITE_IS_ZERO else values
        if tags.get(_Tag.PlanarConfiguration) == _PLANES_APART:
            values = np.moveaxis(values, 0, -1)
        values = np.ascontiguousarray(values[..., : len(image.getbands())])
        if tags.get(_Tag.ExtraSamples) == (_PREMULTIPLIED,):
            cover = np.maximum(values[..., -1:], 1) / np.float32(65535)
            values[..., :-1] = np.minimum(values[..., :-1] / cover, 65535)
        return values


def _has_one_sample(image: TiffImagePlugin.TiffImageFile) -> bool:
    return bool(image.tag_v2.get(_Tag.SamplesPerPixel, 1) == 1)
