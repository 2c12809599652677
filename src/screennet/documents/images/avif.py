"""AVIF files."""

import io
import struct
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from screennet.documents.base import Note
from screennet.documents.blame import parsing
from screennet.documents.images.animations import AnimatedFile
from screennet.documents.images.frames import Samples
from screennet.documents.images.heif_items import Items
from screennet.documents.images.image_file import Write
from screennet.documents.images.metadata import Metadata
from screennet.errors import DocumentError

# At its usual quality, AVIF smooths the mark away. With more threads, the bytes would vary.
ENCODING = {"quality": 92, "speed": 9, "max_threads": 1}
_COLOURS = b"colrnclx"


class AvifFile(AnimatedFile):
    @parsing()
    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes(), "AVIF")
        items = Items.of(self.content)
        if items.others:
            raise DocumentError(
                f"unsupported format: an AVIF that holds {items.others + 1} separate images; "
                "save each by itself"
            )
        self._crop: tuple[int, ...] = ()
        self._colours = b""
        """The codes of its primaries and its tone curve."""
        for kind, body in items.properties:
            if kind == b"clap":
                self._crop = struct.unpack_from(">8i", body)
            elif kind + body[:4] == _COLOURS:
                self._colours = bytes(body[4:8])
            elif kind == b"pixi" and body[5] > 8:
                self.notes.append(Note(None, f"has {body[5]} bits a colour, and its copies have 8"))

    def decode(self) -> Samples:
        """Leave out what the file crops away, which Pillow would show."""
        stored = super().decode()
        if not self._crop:
            return stored
        with parsing():
            width, height, x, y = (self._crop[n] / self._crop[n + 1] for n in range(0, 8, 2))
        left = max(round((stored.size[0] - width) / 2 + x), 0)
        top = max(round((stored.size[1] - height) / 2 + y), 0)
        shown = stored.values[top : top + round(height), left : left + round(width)]
        return Samples(shown.copy(), stored.mode)

    def writer(self, about: Metadata) -> Write:
        return partial(_write, self._colours, about.options)

    def animate(self, frames: list[Image.Image], copy: Path, options: dict[str, Any]) -> None:
        _save(frames, self._colours, options, copy)


def _write(colours: bytes, options: dict[str, Any], samples: Samples, path: Path) -> None:
    _save([Image.fromarray(samples.values)], colours, options, path)


def _save(frames: list[Image.Image], colours: bytes, options: dict[str, Any], path: Path) -> None:
    first, buffer = frames[0], io.BytesIO()
    options = options | ENCODING | {"subsampling": "4:0:0" if first.mode == "L" else "4:4:4"}
    first.save(buffer, "AVIF", save_all=True, append_images=frames[1:], **options)
    content = buffer.getvalue()
    if colours and (start := content.find(_COLOURS)) >= 0:  # Pillow has no option for them
        written = content[start : start + len(_COLOURS) + len(colours)]
        content = content.replace(written, _COLOURS + colours)
    path.write_bytes(content)
