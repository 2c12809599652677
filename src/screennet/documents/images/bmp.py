"""BMP files."""

import struct
from functools import partial
from pathlib import Path

import cv2
from PIL import Image

from screennet.documents.images.decoding import decode_8_bit
from screennet.documents.images.frames import Frame, Samples
from screennet.documents.images.image_file import PillowFile, Writers

METRES_AN_INCH = 0.0254
_FILE_HEADER, _V4_HEADER, _BIT_FIELDS = 14, 108, 3
_BGRA_MASKS = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)


class BmpFile(PillowFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path.read_bytes(), "BMP")

    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        write = partial(_write, self.image.info.get("dpi", (0, 0)))
        return Frame(decode_8_bit(self.image), 1, None), lambda _: write


def _write(dpi: tuple[float, float], samples: Samples, path: Path) -> None:
    if samples.mode != "RGBA":
        Image.fromarray(samples.values).save(path, "BMP", dpi=dpi)
        return
    # Pillow writes only the old header, under which viewers ignore the alpha.
    rows = cv2.cvtColor(samples.values[::-1], cv2.COLOR_RGBA2BGRA).tobytes()
    start, per_metre = _FILE_HEADER + _V4_HEADER, (round(one / METRES_AN_INCH) for one in dpi)
    head = struct.pack("<2sI4xI", b"BM", start + len(rows), start)
    head += struct.pack("<3I2H2I", _V4_HEADER, *samples.size, 1, 32, _BIT_FIELDS, len(rows))
    head += struct.pack("<2I8x4I4s", *per_metre, *_BGRA_MASKS, b"BGRs")
    path.write_bytes(head.ljust(start, b"\0") + rows)
