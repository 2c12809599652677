"""Which glyphs of a font program a copy may draw."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from fontTools import agl
from fontTools.encodings.StandardEncoding import StandardEncoding

from screennet.documents.pdf.structure.first_uses import LEAST_TELLING, are_in_a_typefaces_order


@dataclass
class Wanted:
    glyphs: list[int] = field(default_factory=list)
    """Those that MuPDF draws, in the order of their codes."""
    cids: set[int] = field(default_factory=set)
    codes: set[tuple[int, str | None, str | None]] = field(default_factory=set)
    """Of simple fonts: each with the glyph name that the font gives it, and its base encoding.

    Viewers take different ways from these to a glyph, and each must find what it did before.
    """
    letters: dict[int, str] = field(default_factory=dict)
    """The letter or digit that some glyphs of simple fonts stand for."""
    is_whole: bool = False
    keeps_numbers: bool = False
    """Whether some font finds its glyphs by their places in the program."""
    renumbered: dict[int, tuple[int, int]] | None = None
    """In place of all those, for a font with new codes: the old code and the glyph of each."""
    is_composite: bool = False

    def add(self, other: "Wanted") -> None:
        self.glyphs += other.glyphs
        self.cids |= other.cids
        self.codes |= other.codes
        self.letters |= other.letters
        self.is_whole |= other.is_whole
        self.keeps_numbers |= other.keeps_numbers

    @property
    def are_placed_by_typeface(self) -> bool:
        """Say whether the glyphs' places in the program are safe to keep."""
        return len(self.letters) < LEAST_TELLING or are_in_a_typefaces_order(self.letters)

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
    encoding: Mapping[int, str] = field(default_factory=dict)
    """The glyph's name for each new code, if it is a PostScript font that was renumbered."""
    numbers: Mapping[int, int] | None = None
    """The new place of each glyph, if it is a TrueType font whose glyphs were moved."""


def new_names(glyphs: Mapping[int, tuple[int, str]]) -> dict[str, str]:
    """Give the old code and the name for each new code. Returns the new names, in that order.

    Names such as "g12" are replaced if they count up with the old codes.
    """
    in_old_order = dict.fromkeys(name for _, name in sorted(glyphs.values()))
    numbered = [x for x in in_old_order if re.search(r"\d", x) and not agl.toUnicode(x)]
    telling = numbered if numbered == sorted(numbered, key=lambda x: (len(x), x)) else []
    names: dict[str, str] = {}
    for code, (_, name) in sorted(glyphs.items()):
        is_kept = name not in telling and re.fullmatch(r"[\w.]+", name, re.ASCII)
        names.setdefault(name, name if is_kept else f"new{code}")
    return names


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
