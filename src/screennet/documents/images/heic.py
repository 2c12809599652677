"""HEIC files. Each image is a page, but for the thumbnails, tiles and maps that serve another."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif

from screennet.documents.images import previews
from screennet.documents.images.boxes import boxes_in
from screennet.documents.images.decoding import decode_8_bit
from screennet.documents.images.frames import Frame, Samples
from screennet.documents.images.image_file import PillowFile, Size, Writers, set_aside, taken_back
from screennet.documents.images.metadata import Metadata
from screennet.errors import DocumentError

# At its usual quality, HEIC smooths the mark away.
QUALITY = 85
_KEPT_INFO = ("bit_depth", "nclx_profile", "icc_profile_type", "pixel_aspect_ratio")


class HeicFile(PillowFile):
    def __init__(self, path: Path) -> None:
        content = path.read_bytes()
        if any(kind == b"moov" for kind, _ in boxes_in(memoryview(content))):
            raise DocumentError("unsupported format: a HEIC video; save its frames as images")
        _register_with_pillow()
        super().__init__(content, "HEIF")
        # The main image is page 1, wherever it is in the file.
        main, count = self.image.tell(), getattr(self.image, "n_frames", 1)
        indexes = [main, *(index for index in range(count) if index != main)]
        sizes = [self._size_of(index) for index in indexes]
        self.check_limits(sizes)
        extras = previews.extras_of_photo(sizes, lambda n: self._frame(indexes[n])[0].pixels)
        self.indexes = [index for n, index in enumerate(indexes) if n not in extras]
        self.notes += previews.note_on([indexes[n] for n in extras])
        self._options: dict[int, dict[str, Any]] = {}

    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        frame, about = self._frame(index)
        info = self.image.info
        self._options[index] = about.options | {key: info[key] for key in _KEPT_INFO if key in info}
        write = partial(_write, self._options[index]) if is_alone else set_aside
        return frame, lambda _: write

    def join(self, packed: Sequence[Path], copy: Path) -> None:
        parts, heic = dict(zip(self._options, packed, strict=True)), pillow_heif.HeifFile()
        for index in sorted(parts):
            samples = taken_back(parts[index])
            image = heic.add_frombytes(_mode_of(samples), samples.size, samples.values.tobytes())
            image.info |= self._options[index] | {"primary": index == next(iter(parts))}
        _save(heic, copy, {})

    def _size_of(self, index: int) -> Size:
        self.image.seek(index)
        return self.image.size

    def _frame(self, index: int) -> tuple[Frame, Metadata]:
        self.image.seek(index)
        about = Metadata.of(self.image)
        if self.image.info.get("bit_depth", 8) <= 8:
            stored = decode_8_bit(self.image)
        else:
            deep = pillow_heif.open_heif(
                self.content, convert_hdr_to_8bit=False, remove_stride=True
            )
            stored = Samples.of(np.asarray(deep[index]).squeeze())
        return Frame(stored, about.orientation, about.profile), about


@cache
def _register_with_pillow() -> None:
    """This changes Pillow for the whole process, so only a process that reads a HEIC does it."""
    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _mode_of(samples: Samples) -> str:
    return samples.mode + ";16" * samples.is_deep


def _write(options: dict[str, Any], samples: Samples, path: Path) -> None:
    heic = pillow_heif.from_bytes(_mode_of(samples), samples.size, samples.values.tobytes())
    _save(heic, path, options)


def _save(heic: pillow_heif.HeifFile, path: Path, options: dict[str, Any]) -> None:
    heic.save(path, quality=QUALITY, enc_params={"preset": "veryfast"}, **options)
