"""JPEG files, with any further pictures that they hold as an MPO."""

import io
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import imagecodecs
from PIL import JpegImagePlugin

from screennet.documents.base import Note
from screennet.documents.blame import damaged
from screennet.documents.images import mpo, previews
from screennet.documents.images.decoding import decode_8_bit
from screennet.documents.images.frames import Frame, Samples
from screennet.documents.images.image_file import ImageFile, Writers
from screennet.documents.images.metadata import Metadata, is_description
from screennet.documents.jpeg import JpegWriter, Quality
from screennet.documents.jpeg_damage import START, Stream

MADE_UP_LEVEL = 128
"""What the decoder gives for the part of a picture that is missing."""


class JpegFile(ImageFile):
    writes_rgbx = True

    def __init__(self, path: Path) -> None:
        super().__init__()
        content = path.read_bytes()
        self._bytes, self._streams = len(content), {0: Stream.at(content)}
        first = _opened(content)
        entries = mpo.entries_of(first)
        self._kinds = [entry.kind for entry in entries]
        self._find_others(content, entries, has_map=mpo.tells_of_a_map(first))
        indexes = list(self._streams)
        sizes = [first.size, *(_opened(self._streams[index].body).size for index in indexes[1:])]
        self.check_limits(sizes)
        extras = previews.extras_of_photo(sizes, lambda n: self._frame(indexes[n])[0].pixels)
        left_out = [indexes[n] for n in extras if not entries[indexes[n]].is_frame]
        self.indexes = [index for index in indexes if index not in left_out]
        self.notes += previews.note_on(left_out)
        self._read: list[int] = []

    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        frame, image, about = self._frame(index)
        self._read.append(index)
        size = self._bytes if len(self.indexes) == 1 else len(self._streams[index].body)
        quality, options = Quality.like(image, size), about.options
        options["extra"] = about.photoshop_segment
        if "dpi" in image.info and (image.info.get("jfif_unit") or not about.exif):
            options["dpi"] = image.info["dpi"]
        if is_description(comment := image.info.get("comment", b"")):
            options["comment"] = comment
        return frame, lambda cell_px: JpegWriter(quality, cell_px, options).write

    def join(self, packed: Sequence[Path], copy: Path) -> None:
        kinds = [self._kinds[index] for index in self._read]
        copy.write_bytes(mpo.join_jpegs([path.read_bytes() for path in packed], kinds))

    def close(self) -> None:
        self._streams.clear()

    def _find_others(self, content: bytes, entries: list[mpo.Entry], *, has_map: bool) -> None:
        end = len(self._streams[0].body)
        for index, entry in enumerate(entries[1:], 1):
            # Editors change the first picture's length, or cut the others off, and keep the index.
            is_there = entry.start >= end and content.startswith(START, entry.start)
            start = entry.start if is_there else content.find(START, end)
            may_be_page = entry.is_frame or (entry.may_be_page and not has_map)
            if start < 0:
                if entry.is_frame:
                    raise damaged(f"damaged or truncated: its image {index + 1} is missing")
                if may_be_page:
                    self.notes.append(Note(None, f"lists an image {index + 1} that it lacks"))
                continue
            stream = Stream.at(content, start)
            end = start + len(stream.body)
            if entry.is_frame or (may_be_page and not mpo.tells_of_a_map(_opened(stream.body))):
                self._streams[index] = stream

    def _frame(self, index: int) -> tuple[Frame, JpegImagePlugin.JpegImageFile, Metadata]:
        stream = self._streams[index]
        image = _opened(content := stream.whole())
        about, stored = Metadata.of(image), _decoded(image, content)
        if not stream.has_all_scans or (stored.values[-1, -1] == MADE_UP_LEVEL).all():
            stream.check_length()
        return Frame(stored, about.orientation, about.profile), image, about


def _decoded(image: JpegImagePlugin.JpegImageFile, content: bytes) -> Samples:
    """imagecodecs gives the same pixels as Pillow, without copying them twice."""
    if image.mode in ("L", "RGB"):
        with suppress(imagecodecs.Jpeg8Error):  # Pillow may yet read it, or will say what is wrong
            return Samples(imagecodecs.jpeg8_decode(content), image.mode)
    return decode_8_bit(image)


def _opened(content: bytes) -> JpegImagePlugin.JpegImageFile:
    return JpegImagePlugin.JpegImageFile(io.BytesIO(content))
