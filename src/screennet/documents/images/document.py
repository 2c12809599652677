"""A document that is an image file, in any format."""

import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from screennet.documents.base import Note, Pack, Page, choose_pages
from screennet.documents.blame import reading
from screennet.documents.images import libtiff
from screennet.documents.images.image_file import ImageFile

VEILED = "mostly transparent, so the clear parts of its copies have a faint veil to hold the mark"


class ImageDocument:
    renderer = "pillow"

    def __init__(
        self, open_file: Callable[[Path], ImageFile], path: Path, only: Collection[int]
    ) -> None:
        with reading(), libtiff.checked():
            self._file = open_file(path)
        self.notes = self._file.notes
        self.numbers = choose_pages(len(self._file.indexes), only)
        self.most_pixels = self._file.most_pixels

    def pages(self) -> Iterator[Page]:
        yield from map(self._read, self.numbers)

    def shapes(self) -> list[tuple[float, float]]:
        with reading(), libtiff.checked():
            return [self._file.upright_size(self._file.indexes[n - 1]) for n in self.numbers]

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        if len(packed) > 1:
            self._file.join(packed, copy)
        else:
            shutil.move(packed[0], copy)

    def close(self) -> None:
        self._file.close()

    def _read(self, number: int) -> Page:
        index, is_alone = self._file.indexes[number - 1], len(self.numbers) == 1
        with reading(), libtiff.checked():
            frame, writers = self._file.read(index, is_alone=is_alone)
        if number == self.numbers[-1]:
            self.close()  # to free the decoder's own copy of the pixels
        if frame.is_veiled:
            self.notes.append(Note(number, VEILED))

        def packer(cell_px: float) -> Pack:
            write = writers(cell_px)
            return lambda marked, path: write(frame.showing(marked), path)

        packs_rgbx = self._file.writes_rgbx and frame.mode == "RGB"
        return Page(number, frame.pixels, packer, profile=frame.profile, packs_rgbx=packs_rgbx)
