"""Writing TIFF files, at any depth and of any size, with each page compressed by itself."""

import io
import shutil
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, JpegImagePlugin, TiffImagePlugin, TiffTags

from screennet.documents.blame import parsing
from screennet.documents.images.frames import Samples
from screennet.documents.images.image_file import Write
from screennet.documents.images.metadata import Metadata
from screennet.documents.jpeg import JpegWriter, Quality
from screennet.runtime.threads import in_parallel

_Tag = ExifTags.Base
NONE, LZW, JPEG, DEFLATE = 1, 5, 7, 8
STRIP_BYTES = 2**19
# A quick level, since each recipient's copy is compressed anew.
DEFLATE_LEVEL = 3
# Past this, with room for the tags, offsets need BigTIFF's 64 bits.
MOST_CLASSIC_BYTES = 2**32 - 2**28

_PHOTOMETRIC = {"L": 1, "LA": 1, "RGB": 2, "RGBA": 2, "CMYK": 5}
_YCBCR, _SUBSAMPLING = 6, {0: (1, 1), 1: (2, 1), 2: (2, 2)}
_DIFFERENCES, _STRAIGHT_ALPHA = 2, 2
_CLASSIC, _BIG = b"II*\0" + struct.pack("<I", 8), b"II+\0" + struct.pack("<HHQ", 8, 0, 16)


@dataclass(frozen=True)
class TiffPage:
    """All of a page but its pixels. A packed page is a TIFF of its own."""

    tags: Mapping[int, Any]
    quality: Quality | None
    """For a page that is a JPEG."""

    @classmethod
    def like(
        cls, source: TiffImagePlugin.TiffImageFile, path: Path, stored: Samples, about: Metadata
    ) -> "TiffPage":
        (width, height), mode = stored.size, stored.mode
        compression = source.tag_v2.get(_Tag.Compression, NONE)
        quality = (
            _quality_of(source, path) if compression == JPEG and mode in ("L", "RGB") else None
        )
        if not quality and (compression not in (NONE, LZW) or source.mode in ("1", "P")):
            compression = DEFLATE
        tags = {
            _Tag.ImageWidth: width,
            _Tag.ImageLength: height,
            _Tag.BitsPerSample: (8 * stored.values.itemsize,) * len(mode),
            _Tag.SamplesPerPixel: len(mode),
            _Tag.PlanarConfiguration: 1,
            _Tag.Compression: compression,
            _Tag.PhotometricInterpretation: _PHOTOMETRIC[mode],
            _Tag.RowsPerStrip: height
            if quality
            else max(1, STRIP_BYTES // stored.values[0].nbytes),
            _Tag.Predictor: _DIFFERENCES if compression in (LZW, DEFLATE) else None,
            _Tag.ExtraSamples: _STRAIGHT_ALPHA if mode.endswith("A") else None,
            _Tag.InterColorProfile: about.profile,
            _Tag.XMLPacket: about.xmp,
            _Tag.IPTCNAA: about.iptc,
        }
        if quality and mode == "RGB":
            tags[_Tag.PhotometricInterpretation] = _YCBCR
            tags[_Tag.YCbCrSubSampling] = _SUBSAMPLING[quality.subsampling]
        page = cls({**about.tags, **{tag: value for tag, value in tags.items() if value}}, quality)
        page._head([0])  # so that a tag of the wrong type fails now, as damage, and not in a copy
        return page

    def writer(self, cell_px: float) -> Write:
        jpeg = JpegWriter(self.quality, cell_px) if self.quality else None

        def write(samples: Samples, path: Path) -> None:
            if jpeg:
                jpeg.write(samples, path)
            strips = [path.read_bytes()] if jpeg else self._strips(samples)
            with path.open("wb") as file:
                file.seek(len(self._head([0] * self._strip_count)))
                head = self._head([file.write(strip) for strip in strips])
                file.seek(0)
                file.write(head)

        return write

    @property
    def _strip_count(self) -> int:
        return int(-(-self.tags[_Tag.ImageLength] // self.tags[_Tag.RowsPerStrip]))

    def _head(self, lengths: Sequence[int]) -> bytes:
        return _CLASSIC + _directory(self, lengths, _CLASSIC, len(_CLASSIC), is_last=True)

    def _strips(self, samples: Samples) -> list[Any]:
        rows, compression = self.tags[_Tag.RowsPerStrip], self.tags[_Tag.Compression]

        def pack(top: int) -> Any:
            strip = np.ascontiguousarray(samples.values[top : top + rows])
            if compression == NONE:
                return strip
            differences = strip.copy()
            differences[:, 1:] -= strip[:, :-1]
            if compression == LZW:
                return imagecodecs.lzw_encode(differences.tobytes())
            return imagecodecs.deflate_encode(differences.tobytes(), DEFLATE_LEVEL)

        return in_parallel(pack, range(0, len(samples.values), rows))


def join_tiffs(pages: Sequence[TiffPage], packed: Sequence[Path], copy: Path) -> None:
    is_big = sum(path.stat().st_size for path in packed) > MOST_CLASSIC_BYTES
    header = _BIG if is_big else _CLASSIC
    with copy.open("wb") as file:
        file.write(header)
        for number, (page, path) in enumerate(zip(pages, packed, strict=True), 1):
            with path.open("rb") as single:
                own = TiffImagePlugin.ImageFileDirectory_v2(single.read(len(_CLASSIC)))
                own.load(single)
                lengths, is_last = own[_Tag.StripByteCounts], number == len(pages)
                file.write(_directory(page, lengths, header, file.tell(), is_last=is_last))
                single.seek(own[_Tag.StripOffsets][0])
                shutil.copyfileobj(single, file)
            file.write(bytes(sum(lengths) % 2))


def _directory(
    page: TiffPage, lengths: Sequence[int], header: bytes, start: int, *, is_last: bool
) -> bytes:
    """Return a page's tags, for a file in which its strips and then the next page follow them."""
    is_big, tags = header == _BIG, TiffImagePlugin.ImageFileDirectory_v2(header)
    tags.tagtype[_Tag.IPTCNAA] = TiffTags.UNDEFINED
    for tag in (_Tag.StripOffsets, _Tag.StripByteCounts):
        tags.tagtype[tag] = TiffTags.LONG8 if is_big else TiffTags.LONG
    tags.update(page.tags)
    tags[_Tag.StripByteCounts] = tuple(lengths)
    tags[_Tag.StripOffsets] = tuple(accumulate(lengths[:-1], initial=0))  # Pillow moves these on
    content = bytearray(tags.tobytes(start))
    if not is_last:
        end = start + len(content) + sum(lengths)
        link, place = ("<Q", 8 + 20 * len(tags)) if is_big else ("<I", 2 + 12 * len(tags))
        struct.pack_into(link, content, place, end + end % 2)
    return bytes(content)


@parsing()
def _quality_of(source: TiffImagePlugin.TiffImageFile, path: Path) -> Quality:
    """Read the first strip or tile as a JPEG. The tables that they share are in a tag."""
    tags = source.tag_v2
    starts = tags.get(_Tag.TileOffsets) or tags[_Tag.StripOffsets]
    lengths = tags.get(_Tag.TileByteCounts) or tags[_Tag.StripByteCounts]
    with path.open("rb") as file:
        file.seek(starts[0])
        first = file.read(lengths[0])
    tables = tags.get(_Tag.JPEGTables, b"\xff\xd8\xff\xd9")
    jpeg = JpegImagePlugin.JpegImageFile(io.BytesIO(tables[:-2] + first[2:]))
    return Quality.like(jpeg, sum(lengths))
