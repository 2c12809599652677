"""What a typeset page hands over: the streams that it is made of, and what they use.

An object of the source is given in PDF syntax, such as b"12 0 R" or b"<</CA .5>>". Only the
entries that are needed to draw it are copied. Names are given without their slash.
"""

import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

_LENGTHS = struct.Struct("<QQ")

NewCodes = Callable[[bytes, Iterable[bytes]], Mapping[bytes, bytes]]
"""Takes a font and the codes that a page shows in it, in order. Returns their new codes, if any."""


@dataclass(frozen=True)
class Encoded:
    """A stream, as a file stores it."""

    data: bytes
    entries: bytes = b"/Filter/FlateDecode"
    """Of its dictionary, without `Length`. They refer to no other object."""


@dataclass(frozen=True, kw_only=True)
class Part:
    """One stream of a copy's page: its content, a form or an image."""

    entries: bytes = b""
    """Of its dictionary, as in b"/Subtype/Form/BBox[0 0 9 9]/Group 7 0 R", a source's object."""
    resources: Mapping[str, Mapping[str, bytes]] = field(default_factory=dict)
    """The source's objects that it uses, as in {"Font": {"F1": b"12 0 R"}}."""
    codes: Mapping[str, Collection[bytes]] = field(default_factory=dict)
    """For each font's name, the source's code of each glyph that it shows."""
    xobjects: Mapping[str, int] = field(default_factory=dict)
    """The other parts that it paints, by their places among the page's."""
    links: Mapping[str, int] = field(default_factory=dict)
    """Entries of its dictionary that are other parts, as in {"SMask": 2}."""
    tagged: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """For each MCID in it, the number of the source's form (0 for the page) and the MCID there."""
    constant: Encoded | None = None
    """Its data, if all copies have the same. Equal parts of several pages are stored once."""


@dataclass(frozen=True, kw_only=True)
class PageParts:
    parts: Sequence[Part]
    """The first is the page's content, in the source's own coordinates."""
    fields: Collection[int] = ()
    """The numbers of the widgets that stay fillable, and so are not drawn into the content."""
    partly_hidden: Collection[tuple[int, int]] = ()
    """The source's marked contents, as in `Part.tagged`, from which something was deleted."""


def pack(streams: Iterable[Encoded], path: Path) -> None:
    """Store one copy's version of each part that is not constant, in their order."""
    with path.open("wb") as file:
        for stream in streams:
            lengths = _LENGTHS.pack(len(stream.entries), len(stream.data))
            file.writelines([lengths, stream.entries, stream.data])


def unpack(path: Path) -> Iterator[Encoded]:
    with path.open("rb") as file:
        while lengths := file.read(_LENGTHS.size):
            entries, data = map(file.read, _LENGTHS.unpack(lengths))
            yield Encoded(data, entries)
