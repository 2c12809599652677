"""A PDF that lacks only its page images. Filling it needs no MuPDF, and one image's memory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pymupdf

_HEADER = b"%PDF-1.7\n%\xc2\xb5\xc2\xb6\n"


@dataclass(frozen=True)
class Template:
    objects: Sequence[tuple[bytes, bytes | None]]
    """Each one's dictionary and stream, from number 1 on."""
    pages_by_image: Mapping[int, int]
    trailer: bytes

    @classmethod
    def of(cls, document: pymupdf.Document, images: Sequence[int]) -> "Template":
        objects = [
            (
                document.xref_object(xref, compressed=True, ascii=True).encode(),
                document.xref_stream_raw(xref) if document.xref_is_stream(xref) else None,
            )
            for xref in range(1, document.xref_length())
        ]
        roots = "".join(f"/{key} {document.xref_get_key(-1, key)[1]}" for key in ("Root", "Info"))
        trailer = f"<</Size {len(objects) + 1}{roots}>>".encode()
        return cls(objects, {xref: page for page, xref in enumerate(images)}, trailer)

    def fill(self, jpegs: Sequence[Path], path: Path) -> None:
        table = [b"xref\n0 %d\n0000000000 65535 f \n" % (len(self.objects) + 1)]
        with path.open("wb") as file:
            file.write(_HEADER)
            for xref, (dictionary, stream) in enumerate(self.objects, 1):
                if xref in self.pages_by_image:
                    stream = jpegs[self.pages_by_image[xref]].read_bytes()
                    dictionary = b"<</Length %d%s" % (len(stream), dictionary[2:])
                table.append(b"%010d 00000 n \n" % file.tell())
                file.write(b"%d 0 obj\n%s\n" % (xref, dictionary))
                if stream is not None:
                    file.writelines([b"stream\n", stream, b"\nendstream\n"])
                file.write(b"endobj\n")
            end = b"trailer\n%s\nstartxref\n%d\n%%%%EOF\n" % (self.trailer, file.tell())
            file.writelines([*table, end])
