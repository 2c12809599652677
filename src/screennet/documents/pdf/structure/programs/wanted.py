"""Which glyphs of a font program a copy may draw."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fontTools import agl
from fontTools.encodings.StandardEncoding import StandardEncoding


@dataclass
class Wanted:
    glyphs: set[int] = field(default_factory=set)
    """Those that MuPDF draws."""
    cids: set[int] = field(default_factory=set)
    codes: set[tuple[int, str | None, str | None]] = field(default_factory=set)
    """Of simple fonts: each with the glyph name that the font gives it, and its base encoding.

    Viewers take different ways from these to a glyph, and each must find what it did before.
    """
    is_whole: bool = False

    def add(self, other: "Wanted") -> None:
        self.glyphs |= other.glyphs
        self.cids |= other.cids
        self.codes |= other.codes
        self.is_whole |= other.is_whole

    def names_among(self, order: Sequence[str], built_in: Mapping[int, str]) -> set[str]:
        """Choose from a PostScript font, given its glyphs' names and its own encoding."""
        found = {".notdef", *(order[x] for x in self.glyphs if 0 <= x < len(order))}
        letters = set[str]()
        for code, name, base in self.codes:
            found.add(name if name and name in order else built_in.get(code, ".notdef"))
            if name or base:
                letters.update(letters_of(code, name, base))
        return {x for x in order if x in found or agl.toUnicode(x) in letters}


@dataclass(frozen=True)
class Program:
    data: bytes
    lengths: Sequence[int] = ()
    """Of its parts, if they have changed."""
    names: Sequence[str] = ()
    """Of its glyphs, if it is a PostScript font."""


def letters_of(code: int, name: str | None, base: str | None) -> Iterator[str]:
    """Yield what a simple font's code may stand for."""
    if name:
        found = [agl.toUnicode(name)]
    else:
        byte = bytes([code % 256])
        known = {
            "WinAnsiEncoding": byte.decode("cp1252", "ignore"),
            "MacRomanEncoding": byte.decode("mac_roman"),
            "StandardEncoding": agl.toUnicode(StandardEncoding[code % 256]),
        }
        found = [known[base]] if base in known else list(known.values())
    yield from filter(None, found)
