"""What every image format offers: its pages, and a way to write copies like it."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from screennet.documents.base import Note, check_page_count, check_size
from screennet.documents.images.frames import Frame, Samples
from screennet.imaging.arrays import Pixels

Write = Callable[[Samples, Path], None]
Writers = Callable[[float], Write]
"""Gives a writer, for a size of the mark's cells."""
Size = tuple[int, int]


class ImageFile(ABC):
    writes_rgbx = False
    """Whether its writers take RGB that is padded to four channels."""

    def __init__(self) -> None:
        self.indexes: list[int] = []
        """Which of the file's images are pages, in the pages' order."""
        self.notes: list[Note] = []
        self.most_pixels = 0

    @abstractmethod
    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        """Decode an image. Its writers make a whole copy if it is alone, or else a part to join."""

    def upright_size(self, index: int) -> Size:
        height, width = self.read(index, is_alone=True)[0].pixels.shape[:2]
        return width, height

    def join(self, packed: Sequence[Path], copy: Path) -> None:
        """Write a copy from a part for each image that was read. Threads may call this at once."""
        raise NotImplementedError("the format holds one image")

    @abstractmethod
    def close(self) -> None:
        """Free the pixels. `join` still works."""

    def check_limits(self, sizes: Iterable[Size]) -> None:
        for number, (width, height) in enumerate(sizes, 1):
            check_page_count(number)
            check_size(number, width, height)
            self.most_pixels = max(self.most_pixels, width * height)


class PillowFile(ImageFile):
    """A file that is read into memory, and opened by Pillow."""

    def __init__(self, content: bytes, kind: str) -> None:
        super().__init__()
        self.content, self.indexes = content, [0]
        self.image = Image.open(io.BytesIO(content), formats=[kind])
        self.check_limits([self.image.size])

    def close(self) -> None:
        self.image.close()
        self.content = b""


def set_aside(samples: Samples, path: Path) -> None:
    """Write a part, for a format whose images can only be compressed together."""
    with path.open("wb") as file:
        np.save(file, samples.values)


def taken_back(path: Path) -> Samples:
    values: Pixels = np.load(path)
    return Samples.of(values)
