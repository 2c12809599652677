"""A video as a leak. Its pages are a few of its frames, chosen by their sharpness alone."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import cv2

from screennet.documents.base import Note, Pack, Page, ReadOptions, check_size
from screennet.documents.blame import reading
from screennet.errors import DocumentError
from screennet.imaging.arrays import Pixels
from screennet.imaging.pixels import as_grey, halved

VIDEO_START = (
    rb"....ftyp(iso.|mp4.|avc1|qt  |M4V |3g[p2].|dash|MSNV|XAVC)|\x1a\x45\xdf\xa3|RIFF....AVI "
    rb"|(G.{187}){5}|(....G.{187}){5}"
)
"""MP4 and QuickTime, WebM and Matroska, AVI, and MPEG transport streams, as camcorders write."""

# A video is cut into equal spans, and each gives its sharpest frame. Every frame is then traced as
# a photo is, so these bound the work.
MOST_SPANS = 12
LEAST_SPAN_FRAMES = 10
# So many frames of a span are compared, from its first SEARCHED_FRAMES.
COMPARED_FRAMES = 10
SEARCHED_FRAMES = 60
# Seeking decodes from a key frame, so it saves nothing over fewer frames than this.
LEAST_SEEK = 120
# Frames are compared at no less than this size, which is above a sensor's noise.
COMPARED_SIDE = 500
# In levels. A frame this close to an earlier one, as in a still screen's recording, adds nothing.
SAME_FRAME = 0.2

_NOT_MARKABLE = "is a video, which can be traced but not marked; mark the document that it shows"


class VideoDocument:
    """Pages have the numbers of their frames. The same file always gives the same ones."""

    renderer = "video"

    def __init__(self, path: Path, options: ReadOptions) -> None:
        if options.for_copies:
            raise DocumentError(_NOT_MARKABLE)
        with reading(), path.open("rb") as file:
            self._frames = dict(_distinct(_sharpest_of_each_span(file)))
        if not self._frames:
            raise DocumentError(
                "is a video with no frame that can be decoded; if it plays, save it as H.264 in "
                "MP4, or trace screenshots of it"
            )
        self.numbers: Sequence[int] = [
            number for number in self._frames if number in options.only or not options.only
        ]
        self.most_pixels = max(frame.size // 3 for frame in self._frames.values())
        self.notes: list[Note] = []

    def pages(self) -> Iterator[Page]:
        for number in self.numbers:
            yield Page(
                number, cv2.cvtColor(self._frames.pop(number), cv2.COLOR_BGR2RGB), _no_packer
            )

    def shapes(self) -> list[tuple[float, float]]:
        raise DocumentError(_NOT_MARKABLE)

    def assemble(self, packed: Sequence[Path], copy: Path) -> None:
        raise DocumentError(_NOT_MARKABLE)

    def close(self) -> None:
        self._frames.clear()


def _no_packer(cell_pixels: float) -> Pack:
    raise DocumentError(_NOT_MARKABLE)


def _opened(file: Any) -> cv2.VideoCapture:
    """FFmpeg gets the open file, since it would take some names for patterns or addresses."""
    file.seek(0)
    return cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])


def _frame_count(file: BinaryIO) -> int:
    video = _opened(file)
    sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
    check_size(1, *(int(video.get(side)) for side in sides))
    stated = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    # A browser's recording does not state its length.
    return stated if stated > 0 else sum(1 for _ in iter(video.grab, False))


def _sharpest_of_each_span(file: BinaryIO) -> Iterator[tuple[int, Pixels]]:
    count = _frame_count(file)
    span = max(math.ceil(count / MOST_SPANS), LEAST_SPAN_FRAMES)
    searched, video, position = min(span, SEARCHED_FRAMES), _opened(file), 0
    for first in range(0, count, span):
        if first - position >= LEAST_SEEK:
            video.set(cv2.CAP_PROP_POS_FRAMES, first)
            position = first
        compared, best = range(first, first + searched, searched // COMPARED_FRAMES), None
        while position < compared.stop and video.grab():
            if position in compared and (frame := video.retrieve()[1]) is not None:
                sharpness = cv2.norm(cv2.Laplacian(_small(frame), cv2.CV_16S))
                if best is None or sharpness > best[0]:
                    best = sharpness, position + 1, frame
            position += 1
        if best:
            yield best[1:]


def _distinct(frames: Iterator[tuple[int, Pixels]]) -> Iterator[tuple[int, Pixels]]:
    kept: list[Pixels] = []
    for number, frame in frames:
        small = _small(frame)
        alike = (other for other in kept if other.shape == small.shape)
        if all(cv2.absdiff(small, other).mean() >= SAME_FRAME for other in alike):
            kept.append(small)
            yield number, frame


def _small(frame: Pixels) -> Pixels:
    return halved(as_grey(frame), (COMPARED_SIDE, COMPARED_SIDE))
