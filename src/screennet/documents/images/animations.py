"""The formats that can be animations. Each frame is a page."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from screennet.documents import base
from screennet.documents.images.decoding import decode_8_bit
from screennet.documents.images.frames import Frame, Samples
from screennet.documents.images.image_file import PillowFile, Write, Writers, set_aside, taken_back
from screennet.documents.images.metadata import Metadata
from screennet.errors import TooLargeError


class AnimatedFile(PillowFile):
    def __init__(self, content: bytes, kind: str) -> None:
        super().__init__(content, kind)
        count = getattr(self.image, "n_frames", 1)
        base.check_page_count(count)
        if count * self.most_pixels > base.MAX_PIXELS:  # a copy's frames are in memory together
            raise TooLargeError(
                f"is an animation of {count} frames, over the limit of "
                f"{base.MAX_PIXELS // 10**6} megapixels in all; split it"
            )
        self.indexes = list(range(count))
        self._durations: list[float] = []
        self._options: dict[str, Any] = {}
        if "loop" in self.image.info:
            self._options["loop"] = self.image.info["loop"]

    def read(self, index: int, *, is_alone: bool) -> tuple[Frame, Writers]:
        self.image.seek(index)
        stored = self.decode()
        about = Metadata.of(self.image)
        write = self.writer(about) if is_alone else set_aside
        self._durations.append(self.image.info.get("duration", 0))
        self._options = about.options | self._options
        return Frame(stored, about.orientation, about.profile), lambda _: write

    def join(self, packed: Sequence[Path], copy: Path) -> None:
        frames = [Image.fromarray(taken_back(path).values) for path in packed]
        bands = {band for frame in frames for band in frame.getbands()}
        mode = ("RGB" if "R" in bands else "L") + "A" * ("A" in bands)
        frames = [frame if frame.mode == mode else frame.convert(mode) for frame in frames]
        self.animate(frames, copy, self._options | {"duration": self._durations})

    def decode(self) -> Samples:
        return decode_8_bit(self.image)

    @abstractmethod
    def writer(self, about: Metadata) -> Write:
        """Return what writes a still."""

    @abstractmethod
    def animate(self, frames: list[Image.Image], copy: Path, options: dict[str, Any]) -> None: ...
