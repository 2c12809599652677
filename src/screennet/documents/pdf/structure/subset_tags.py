"""New tags, such as `ABCDEF+`, for a copy's fonts.

Some producers make a font's tag from a hash of its glyphs, which would confirm a guess at the
hidden ones.
"""

import hashlib
import re
import string

from screennet.documents.pdf.structure.font_entries import FontEntries
from screennet.documents.pdf.structure.syntax import Value

_TAG = re.compile(r"[A-Z]{6}\+")
# A PostScript font has its own name within so many bytes of its start.
_HEADER_BYTES = 200


class SubsetTags:
    def __init__(self) -> None:
        self._new: dict[str, str] = {}

    def add(self, font: FontEntries, shown: object) -> None:
        """Give a font's tags new ones, which differ with what it shows, as merged files need."""
        source = font.source
        names = font.entries.get("BaseFont"), font.owner.get("BaseFont")
        header = source.decoded(font.program)[:_HEADER_BYTES].decode("latin-1")
        text = " ".join([*map(source.name, [*names, font.descriptor.get("FontName")]), header])
        digest = hashlib.sha256(repr((len(self._new), shown)).encode()).digest()
        new = "".join(string.ascii_uppercase[byte % 26] for byte in digest[:6]) + "+"
        for old in _TAG.findall(text):
            self._new.setdefault(old, new)

    def in_data(self, data: bytes) -> bytes:
        """Return a font's program or CMap with the new tags. Its length stays the same."""
        pairs = {
            old.encode(encoding): new.encode(encoding)
            for old, new in self._new.items()
            for encoding in ("ascii", "utf-16-be")
            if old.encode(encoding) in data
        }
        pattern = b"|".join(map(re.escape, pairs))
        return re.sub(pattern, lambda found: pairs[found[0]], data) if pairs else data

    def in_name(self, value: Value) -> Value:
        """Anything but a name is returned as it is."""
        if not isinstance(value, str):
            return value
        return _TAG.sub(lambda found: self._new.get(found[0], found[0]), value)
