"""A copy's file. All that its recipients share is written once, and the rest is added to that."""

import hashlib
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from screennet.documents.pdf.structure.parts import Encoded, unpack
from screennet.documents.pdf.structure.syntax import Entries, Indirect, Numbering

# More compress better, and fewer let a viewer show the first page sooner.
OBJECTS_A_STREAM = 1000
_ROW = np.dtype([("kind", "u1"), ("place", ">u8"), ("index", ">u2")])
_FREE, _IN_FILE, _IN_STREAM = range(3)
_PNG_UP = 2


def deflated(entries: Entries, data: bytes) -> Indirect:
    return Indirect({**entries, "Filter": "FlateDecode"}, zlib.compress(data))


@dataclass(frozen=True)
class PageStreams:
    """The streams of a page that differ from copy to copy, in the order of its packed file."""

    streams: Sequence[Indirect]
    is_flat: bool = False
    """If so, that file is just a JPEG."""


@dataclass(frozen=True)
class CopyFile:
    start: bytes
    """The header, and every object that all copies share."""
    rows: bytes
    """Of the index, in which the other objects have no places yet."""
    pages: Sequence[tuple[bool, Sequence[tuple[int | None, bytes]]]]
    """Whether each is flattened, and the number and the entries of each of its own streams."""
    trailer: bytes
    is_compact: bool
    """Only a compact file has object streams, which PDF 1.4 lacks."""

    @classmethod
    def of(
        cls, trailer: Entries, pages: Sequence[PageStreams], version: str, *, is_compact: bool
    ) -> "CopyFile":
        numbering = Numbering()
        ending = numbering.written(trailer)[2:-2].encode()
        # The list grows as it is read, until it has all that the trailer leads to.
        texts = {x: numbering.written(x.value).encode("latin-1") for x in numbering.objects}
        numbers = {x: number for number, x in enumerate(numbering.objects, 1)}
        own = [
            (page.is_flat, [(numbers.get(x), texts.pop(x, b"")[2:-2]) for x in page.streams])
            for page in pages
        ]
        small = [x for x in texts if x.data is None and is_compact]
        groups = [small[n : n + OBJECTS_A_STREAM] for n in range(0, len(small), OBJECTS_A_STREAM)]
        rows = np.zeros(1 + len(numbers) + len(groups) + is_compact, _ROW)
        rows[0] = _FREE, 0, 65535
        start = bytearray(b"%%PDF-%s\n%%\xc2\xb5\xc2\xb6\n" % version.encode())

        def add(number: int, body: bytes) -> None:
            rows[number] = _IN_FILE, len(start), 0
            start.extend(_object(number, body))

        for number, group in enumerate(groups, len(numbers) + 1):
            add(number, _object_stream({numbers[x]: texts.pop(x) for x in group}))
            rows[[numbers[x] for x in group]] = [(_IN_STREAM, number, n) for n in range(len(group))]
        for item, text in texts.items():
            add(numbers[item], text if item.data is None else _stream(text[2:-2], item.data))
        return cls(bytes(start), rows.tobytes(), own, ending, is_compact)

    @cached_property
    def _sums(self) -> tuple[bytes, int]:
        return hashlib.sha256(self.start).hexdigest()[:24].encode(), zlib.crc32(self.start)

    def fill(self, packed: Sequence[Path], path: Path) -> None:
        rows, (shared, checksum) = np.frombuffer(self.rows, _ROW).copy(), self._sums
        with path.open("wb") as file:
            file.write(self.start)
            for number, body in self._own_streams(packed):
                rows[number] = _IN_FILE, file.tell(), 0
                file.write(_object(number, body))
                checksum = zlib.crc32(body, checksum)
            name, place = b"<%s%08x>" % (shared, checksum), file.tell()
            trailer = b"/Size %d%s/ID[%s%s]" % (len(rows), self.trailer, name, name)
            if self.is_compact:
                rows[-1] = _IN_FILE, place, 0
                file.write(_object(len(rows) - 1, _index_stream(rows, trailer)))
            else:
                file.write(b"xref\n0 %d\n0000000000 65535 f \n" % len(rows))
                file.writelines(b"%010d 00000 n \n" % x for x in rows["place"][1:].tolist())
                file.write(b"trailer\n<<%s>>\n" % trailer)
            file.write(b"startxref\n%d\n%%%%EOF\n" % place)

    def _own_streams(self, packed: Sequence[Path]) -> Iterator[tuple[int, bytes]]:
        for (is_flat, streams), path in zip(self.pages, packed, strict=True):
            found = [Encoded(path.read_bytes(), b"")] if is_flat else unpack(path)
            for (number, entries), stream in zip(streams, found, strict=True):
                if number:  # or else nothing paints it
                    yield number, _stream(entries + stream.entries, stream.data)


def _object(number: int, body: bytes) -> bytes:
    return b"%d 0 obj\n%s\nendobj\n" % (number, body)


def _stream(entries: bytes, data: bytes) -> bytes:
    return b"<<%s/Length %d>>\nstream\n%s\nendstream" % (entries, len(data), data)


def _object_stream(texts: Mapping[int, bytes]) -> bytes:
    starts = np.cumsum([0, *(len(text) + 1 for text in texts.values())]).tolist()
    index = b"".join(b"%d %d " % pair for pair in zip(texts, starts, strict=False))
    entries = b"/Type/ObjStm/N %d/First %d/Filter/FlateDecode" % (len(texts), len(index))
    return _stream(entries, zlib.compress(index + b"\n".join(texts.values()) + b"\n"))


def _index_stream(rows: np.ndarray, trailer: bytes) -> bytes:
    """Store each row as its difference from the one above, which compresses to almost nothing."""
    width = max(1, -(-int(rows["place"].max()).bit_length() // 8))
    table = rows.view(np.uint8).reshape(len(rows), -1)[:, [0, *range(-2 - width, 0)]]
    steps = np.diff(table, axis=0, prepend=np.zeros_like(table[:1]))
    entries = b"/Type/XRef/W[1 %d 2]/Filter/FlateDecode/DecodeParms<</Predictor 12/Columns %d>>"
    data = zlib.compress(np.insert(steps, 0, _PNG_UP, axis=1).tobytes(), 4)
    return _stream(entries % (width, width + 3) + trailer, data)
