"""Telling a JPEG that lacks only its end marker from one that has lost part of its picture."""

import io
import re
from dataclasses import dataclass

from PIL import JpegImagePlugin

from screennet.documents.blame import damaged

START, END = b"\xff\xd8\xff", b"\xff\xd9"
TRUNCATED = "damaged or truncated: the JPEG stops before its picture does"

_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
_SCAN, _FRAMES, _PROGRESSIVE = 0xDA, (0xC0, 0xC1, 0xC2, 0xC9, 0xCA), (0xC2, 0xCA)
_BETWEEN_SCANS = frozenset({0xC4, 0xCC, _SCAN, 0xDB, 0xDC, 0xDD, 0xFE, *range(0xE0, 0xF0)})
# The decoder reads a few bytes ahead.
FILLER_BYTES = 32
# A stream's last code can end in zeros that are not padding.
OWN_ZEROS = 2


@dataclass(frozen=True)
class Stream:
    """A JPEG, up to where its end marker is or should be."""

    body: bytes
    has_end: bool
    has_all_scans: bool
    is_one_scan: bool

    @classmethod
    def at(cls, content: bytes, start: int = 0) -> "Stream":
        place, scans, is_progressive = start + 2, 0, False
        due: set[tuple[int, int]] = set()  # each channel's coefficients
        while (found := _MARKER.search(content, place)) and found[0] != END:
            marker = found[0][1]
            if scans and marker not in _BETWEEN_SCANS:
                break
            place = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
            segment = content[found.end() + 2 : place]
            if marker in _FRAMES:
                is_progressive = marker in _PROGRESSIVE
                due = {(channel, n) for channel in segment[6::3] for n in range(64)}
            elif marker == _SCAN and len(segment) > 3:
                first, last, bits = segment[-3:] if is_progressive else (0, 63, 0)
                if not bits & 15:  # down to the lowest bit
                    due -= {(c, n) for c in segment[1:-3:2] for n in range(first, last + 1)}
                scans += 1
        body = content[start : found.start() if found else None]
        has_end = bool(found and found[0] == END)
        return cls(body, has_end, scans > 0 and not due, scans == 1 and not is_progressive)

    def whole(self) -> bytes:
        """Return a file that any decoder takes, or raise if the marker is not all that is lost."""
        if self.has_end:
            return self.body + END
        body = self.body.removesuffix(b"\xff")
        # A download that stopped can leave zeros, which decode as a pattern.
        unpadded = body[: len(body.rstrip(b"\0")) + OWN_ZEROS]
        if self.has_all_scans and self._is_enough(unpadded):
            return unpadded + END
        # A blank page can end in as many zeros of its own, but then it needs them all.
        if self.has_all_scans and self._is_enough(body) and not self._is_enough(body[:-8]):
            return body + END
        raise damaged(TRUNCATED)

    def check_length(self) -> None:
        """Raise if the end marker comes too soon, as when a program has closed a cut file."""
        if self.has_end and not self._is_enough(self.body.rstrip(b"\xff")):
            raise damaged(TRUNCATED)

    def _is_enough(self, body: bytes) -> bool:
        """Say whether the picture is the same whatever follows, so that none of it is missing."""
        # Given an end marker, the decoder would make up the rest. It needs one after several scans.
        end = b"" if self.is_one_scan else END
        files = (io.BytesIO(body + filler * FILLER_BYTES + end) for filler in (b"\0", b"\xaa"))
        try:
            one, other = (JpegImagePlugin.JpegImageFile(file).tobytes() for file in files)
        except (OSError, SyntaxError):
            return False
        return one == other
